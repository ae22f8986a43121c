#include "loss/weighted_quantile.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/random.h"

namespace boscage {
namespace {

// Moves the chosen items to the front, with no branch to mispredict, and returns their count and weight.
template <class IsChosen>
std::pair<std::size_t, double> move_to_front(std::span<Weighted> items, const IsChosen& is_chosen) {
  std::size_t count = 0;
  for (Weighted& slot : items) {
    const Weighted item = slot;
    slot = items[count];
    items[count] = item;
    count += static_cast<std::size_t>(is_chosen(item.value));
  }
  double weight = 0;
  for (const Weighted& item : items.first(count)) weight += item.weight;
  return {count, weight};
}

}  // namespace

// Quickselect.
double weighted_quantile(std::span<Weighted> items, double level) {
  if (items.empty()) return 0;
  double needed = 0;
  for (const Weighted& item : items) needed += item.weight;
  needed *= level;
  for (RandomKey key; items.size() > 1; key = key[0]) {
    const auto pick = [&](int draw) { return items[key[draw].below(items.size())].value; };
    const double a = pick(1);
    const double b = pick(2);
    const double pivot = std::clamp(pick(3), std::min(a, b), std::max(a, b));
    auto [count, weight] = move_to_front(items, [&](double value) { return value < pivot; });
    if (count > 0 && weight >= needed) {
      items = items.first(count);
      continue;
    }
    if (count == 0) {
      std::tie(count, weight) = move_to_front(items, [&](double value) { return value <= pivot; });
      if (weight >= needed || count == items.size()) return pivot;
    }
    needed -= weight;
    items = items.subspan(count);
  }
  return items[0].value;
}

}  // namespace boscage

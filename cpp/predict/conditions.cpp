#include "predict/conditions.h"

#include <algorithm>
#include <bit>

#include "base/random.h"

namespace boscage {

ConditionList::Condition::Condition(const Tree& tree, const Node& split)
    : threshold(split.set_words > 0 ? 0 : split.threshold + 0.0),  // Adding zero turns -0 into 0.
      set(tree.sets.data() + split.set_start, split.set_words),
      feature(split.feature),
      missing_left(split.missing_left) {}

bool ConditionList::Condition::operator==(const Condition& other) const {
  return threshold == other.threshold && feature == other.feature && missing_left == other.missing_left &&
         std::ranges::equal(set, other.set);
}

std::uint64_t ConditionList::Condition::hash() const {
  RandomKey key =
      RandomKey(std::bit_cast<std::uint64_t>(threshold))[std::uint64_t{2} * feature + missing_left];
  for (const std::uint32_t word : set) key = key[word];
  return key.bits();
}

std::uint32_t& ConditionList::slot(const Condition& condition) {
  for (std::uint64_t at = condition.hash();; ++at) {
    std::uint32_t& number = slots_[at & (slots_.size() - 1)];
    if (number == 0 || (*this)[number] == condition) return number;
  }
}

std::uint32_t ConditionList::number(const Condition& condition) {
  if (4 * conditions_.size() >= slots_.size()) {
    slots_.assign(std::max<std::size_t>(4 * slots_.size(), 256), 0);
    for (std::uint32_t number = 1; number <= size(); ++number) slot((*this)[number]) = number;
  }
  std::uint32_t& number = slot(condition);
  if (number == 0) {
    conditions_.push_back(condition);
    number = size();
  }
  return number;
}

}  // namespace boscage

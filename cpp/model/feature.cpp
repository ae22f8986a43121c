#include "model/feature.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/require.h"

namespace boscage {
namespace {

template <class Combine>
void combine_with(const Table& table, std::size_t column, std::size_t first, std::size_t count, double* out,
                  const Combine& combine) {
  constexpr std::size_t kChunk = 256;
  double other[kChunk];
  for (std::size_t done = 0; done < count; done += kChunk) {
    const std::size_t size = std::min(kChunk, count - done);
    table.read(column, first + done, size, other);
    std::transform(out + done, out + done + size, other, out + done, combine);
  }
}

double look_up_pair(const Feature& feature, double cell, double other_cell) {
  const std::int32_t code = category_code(cell);
  const std::int32_t other = category_code(other_cell);
  if (code < 0 || other < 0 || feature.keys.empty()) return feature.fallback;
  const std::int64_t key = pair_key(code, other);
  // Bisects without a branch, so that the searches of successive rows overlap.
  std::size_t at = 0;
  for (std::size_t size = feature.keys.size(); size > 1; size -= size / 2) {
    at += feature.keys[at + size / 2] <= key ? size / 2 : 0;
  }
  return feature.keys[at] == key ? feature.values[at] : feature.fallback;
}

}  // namespace

void Feature::validate(std::size_t columns) const {
  const auto exists = [&](std::int32_t index) {
    return index >= 0 && static_cast<std::size_t>(index) < columns;
  };
  require(kind <= FeatureKind::ratio, "a feature has an unknown kind");
  require(exists(column) && (kind >= FeatureKind::pair_lookup ? exists(other) : other == -1),
          "a feature reads a column that does not exist");
  require(keys.size() == (kind == FeatureKind::pair_lookup ? values.size() : 0) &&
              std::ranges::adjacent_find(keys, std::greater_equal{}) == keys.end(),
          "a feature's keys must rise and match its values");
}

void Feature::read(const Table& table, std::size_t first, std::size_t count, double* out) const {
  table.read(column, first, count, out);
  const auto combine = [&](const auto& operation) {
    combine_with(table, other, first, count, out, operation);
  };
  switch (kind) {
    case FeatureKind::numeric:
      return;
    case FeatureKind::category:
      std::transform(out, out + count, out, [](double cell) { return cell >= 0 ? cell : std::nan(""); });
      return;
    case FeatureKind::lookup:
      std::transform(out, out + count, out, [&](double cell) {
        const auto code = static_cast<std::size_t>(category_code(cell));
        return code < values.size() ? values[code] : fallback;
      });
      return;
    case FeatureKind::pair_lookup:
      return combine([&](double a, double b) { return look_up_pair(*this, a, b); });
    case FeatureKind::sum:
      return combine(std::plus{});
    case FeatureKind::difference:
      return combine(std::minus{});
    case FeatureKind::product:
      return combine(std::multiplies{});
    case FeatureKind::ratio:
      return combine(std::divides{});
  }
}

}  // namespace boscage

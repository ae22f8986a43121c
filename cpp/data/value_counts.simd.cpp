#include "data/value_counts.h"

#include "base/simd.h"

namespace boscage {

template <Isa>
ValueCounts count_values(const double* values, std::size_t count) {
  ValueCounts counts{0, 0, __builtin_inf(), -__builtin_inf()};
  Longs nonzero{};
  Longs missing{};
  auto lowest = broadcast<Doubles>(counts.lowest);
  auto highest = broadcast<Doubles>(counts.highest);
  for_each_vector<kLanes<double>>(count, [&](std::size_t at, auto lanes) {
    const auto x = load<Doubles>(values + at, lanes * sizeof(double));
    nonzero -= x != 0;
    missing -= x != x;
    const auto zero_as_nan = (Doubles)((Longs)x | (x == 0));
    lowest = lesser(zero_as_nan, lowest);
    highest = greater(zero_as_nan, highest);
  });
  for (int lane = 0; lane < kLanes<double>; ++lane) {
    counts = {counts.nonzero + nonzero[lane], counts.missing + missing[lane],
              lesser<double>(counts.lowest, lowest[lane]), greater<double>(counts.highest, highest[lane])};
  }
  return counts;
}
BOSCAGE_EMIT_KERNEL(count_values);

}  // namespace boscage

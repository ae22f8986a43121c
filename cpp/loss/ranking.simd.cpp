#include "base/simd_math.h"
#include "loss/ranking_kernels.h"

namespace boscage {

template <Isa>
void order_by_counting(const float* scores, std::size_t count, std::uint32_t* order) {
  Ints lane;
  for (int at = 0; at < kLanes<float>; ++at) lane[at] = at;
  for (std::size_t first = 0; first < count; first += kLanes<float>) {
    const auto own = load<Floats>(scores + first);
    Ints ranks{};
    Ints position = lane + static_cast<int>(first);
    for (std::size_t other = 0; other < count; ++other, position -= 1) {
      ranks -= (scores[other] > own) | ((scores[other] == own) & (position > 0));
    }
    for (std::size_t at = first; at < lesser(first + kLanes<float>, count); ++at)
      order[ranks[at - first]] = at;
  }
}
BOSCAGE_EMIT_KERNEL(order_by_counting);

// Eight lanes on every instruction set, so that the sums are added in one order.
template <Isa>
double sum_pairs(const RankedQuery& query) {
  using Eight = Vector<float, 8>;
  using Bits = Vector<std::int32_t, 8>;
  const auto [count, depth, scores, gains, discounts, odds, first, second] = query;
  for (std::size_t at = 0; at < count; at += kLanes<float>)
    store(odds + at, exponential(load<Floats>(scores + at) - scores[0]));
  for (std::size_t at = count; at < count + 8; ++at) odds[at] = 1;
  // Pairs with close scores are the ones that a tree can swap, so they weigh more, once scores differ at all.
  const float nearness = scores[0] == scores[count - 1] ? 1 : 0.01F;
  double pull = 0;
  for (std::size_t high = 0; high < lesser(depth, count - 1); ++high) {
    Eight own_first{};
    Eight own_second{};
    Eight own_pull{};
    for (std::size_t low = (high + 1) / 8 * 8; low < count; low += 8) {
      const Bits rank = Bits{0, 1, 2, 3, 4, 5, 6, 7} + static_cast<int>(low);
      const Bits is_pair = (static_cast<int>(high) - rank) >> 31 & (rank - static_cast<int>(count)) >> 31;
      const Eight gain = gains[high] - load<Eight>(gains + low);
      const Bits is_inverted = (Bits)gain >> 31;
      const auto low_odds = load<Eight>(odds + low);
      const Eight share = 1.0F / (odds[high] + low_odds);
      const auto wrong =
          (Eight)(((Bits)(odds[high] * share) & is_inverted) | ((Bits)(low_odds * share) & ~is_inverted));
      const Eight change = gain * (discounts[high] - load<Eight>(discounts + low)) /
                           (nearness + (scores[high] - load<Eight>(scores + low)));
      const auto slope = (Eight)((Bits)(change * wrong) & is_pair);
      const auto size = (Eight)((Bits)slope & INT32_MAX);
      const Eight curvature = size * (1.0F - wrong);
      own_first -= slope;
      own_second += curvature;
      own_pull += size;
      store(first + low, load<Eight>(first + low) + slope);
      store(second + low, load<Eight>(second + low) + curvature);
    }
    const auto total = [](Eight x) {
      return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
    };
    first[high] += total(own_first);
    second[high] += total(own_second);
    pull += 2 * total(own_pull);
  }
  return pull;
}
BOSCAGE_EMIT_KERNEL(sum_pairs);

}  // namespace boscage

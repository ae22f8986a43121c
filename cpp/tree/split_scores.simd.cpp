#include "tree/split_scores.h"

#include "base/simd.h"

namespace boscage {
namespace {

constexpr std::size_t kWidth = kLanes<double>;

// Adding the bits of this double to an integer below 2^51 converts it, which AVX2 cannot otherwise do.
constexpr double kMagic = 0x1.8p52;
constexpr std::int64_t kMagicBits = 0x4338000000000000;

// Pairing the cells of two vectors within each 16 bytes is one cheap instruction, but shuffles their order.
template <bool InOrder, int Field>
constexpr int field_lane(std::size_t lane) {
  return static_cast<int>(InOrder ? 2 * lane + Field : lane / 2 * 2 + lane % 2 * kWidth + Field);
}

class Scorer {
 public:
  explicit Scorer(const ScoreQuery& query)
      : query_(query),
        gradient_bias_(kMagicBits - query.excluded.gradient),
        hessian_bias_(kMagicBits - (query.excluded.packed >> query.row_bits)) {}

  template <bool InOrder, bool Directed>
  Doubles score(const Cell* sums) const {
    const auto low = load<Longs>(sums);
    const auto high = load<Longs>(sums + kWidth / 2);
    const auto packed = (Vector<std::uint64_t>)shuffle<field_lane<InOrder, 1>>(low, high);
    const Doubles left = (Doubles)(shuffle<field_lane<InOrder, 0>>(low, high) + gradient_bias_) - kMagic;
    const Doubles hessian = (Doubles)((Longs)(packed >> query_.row_bits) + hessian_bias_) - kMagic;
    return score<Directed>(left, hessian);
  }

  double score(const Cell& sum) const {
    const auto left = static_cast<double>(sum.gradient + gradient_bias_ - kMagicBits);
    const auto hessian = static_cast<double>((sum.packed >> query_.row_bits) + hessian_bias_ - kMagicBits);
    return score<true>(left, hessian);
  }

 private:
  template <bool Directed, class V>
  V score(V left, V hessian) const {
    const V a = hessian + query_.l2;
    const V b = query_.damped_hessian - a;
    V contrast = left * b - (query_.gradient - left) * a;
    if constexpr (Directed) contrast = contrast * static_cast<double>(query_.direction) < 0 ? V{} : contrast;
    return contrast * contrast / (a * b);
  }

  ScoreQuery query_;
  std::int64_t gradient_bias_;
  std::int64_t hessian_bias_;
};

// Scores up to kChunk sums, and looks for the winner's position only if it beats `best`.
constexpr std::size_t kChunk = 256;

template <bool Directed>
void scan_chunk(const Cell* sums, std::size_t first, std::size_t last, const Scorer& scorer, Scored& best) {
  // The last vector overlaps the one before it.
  const std::size_t vectors = (last - first + kWidth - 1) / kWidth;
  const auto start = [&](std::size_t vector) { return lesser(first + vector * kWidth, last - kWidth); };
  Doubles scores[kChunk / kWidth];
  Doubles top = scores[vectors - 1] = scorer.score<false, Directed>(sums + last - kWidth);
  for (std::size_t vector = 0; vector + 1 < vectors; ++vector) {
    scores[vector] = scorer.score<false, Directed>(sums + first + vector * kWidth);
    top = greater(scores[vector], top);
  }
  double highest = top[0];
  for (std::size_t lane = 1; lane < kWidth; ++lane) highest = greater<double>(top[lane], highest);
  if (!(highest > best.score)) return;
  best = {highest, last};
  for (std::size_t lane = 0; lane < kWidth; ++lane) {
    if (top[lane] != highest) continue;
    std::size_t vector = 0;
    while (scores[vector][lane] != highest) ++vector;
    best.at = lesser<std::size_t>(best.at, start(vector) + field_lane<false, 0>(lane) / 2);
  }
}

template <bool Directed>
void add_all(const Cell* sums, std::size_t count, const Scorer& scorer, double factor, double addend,
             double* totals) {
  std::size_t at = 0;
  for (; at + kWidth <= count; at += kWidth) {
    store(totals + at,
          load<Doubles>(totals + at) + (scorer.score<true, Directed>(sums + at) * factor + addend));
  }
  for (; at < count; ++at) totals[at] += scorer.score(sums[at]) * factor + addend;
}

}  // namespace

template <Isa>
Scored best_score(const Cell* sums, std::size_t count, const ScoreQuery& query, double floor) {
  const Scorer scorer(query);
  Scored best{floor, count};
  if (count < kWidth) {
    for (std::size_t at = 0; at < count; ++at) {
      if (const double score = scorer.score(sums[at]); score > best.score) best = {score, at};
    }
    return best;
  }
  for (std::size_t first = 0; first < count; first += kChunk) {
    if (query.direction == 0) {
      scan_chunk<false>(sums, first, lesser(first + kChunk, count), scorer, best);
    } else {
      scan_chunk<true>(sums, first, lesser(first + kChunk, count), scorer, best);
    }
  }
  return best;
}
BOSCAGE_EMIT_KERNEL(best_score);

template <Isa>
void add_scores(const Cell* sums, std::size_t count, const ScoreQuery& query, double factor, double addend,
                double* totals) {
  const Scorer scorer(query);
  if (query.direction == 0) {
    add_all<false>(sums, count, scorer, factor, addend, totals);
  } else {
    add_all<true>(sums, count, scorer, factor, addend, totals);
  }
}
BOSCAGE_EMIT_KERNEL(add_scores);

}  // namespace boscage

#include "tree/split_scores.h"

#include "base/simd.h"

namespace boscage {
namespace {

constexpr std::size_t kWidth = kLanes<double>;

// Adding the bits of this double to an integer below 2^51 converts it, which AVX2 cannot otherwise do.
constexpr double kMagic = 0x1.8p52;
constexpr std::int64_t kMagicBits = 0x4338000000000000;

// Pairing the sums of two vectors within each 16 bytes is one cheap instruction, but shuffles their order.
template <int Field>
constexpr int field_lane(std::size_t lane) {
  return static_cast<int>(lane / 2 * 2 + lane % 2 * kWidth + Field);
}

constexpr int lane_of_sum(std::size_t at) {
  return static_cast<int>(at % (kWidth / 2) * 2 + at / (kWidth / 2));
}

template <class V>
struct LeftSide {
  V gradient;
  V damped_hessian;
};

template <class V>
struct Fraction {
  V numerator;
  V denominator;

  V value() const { return numerator / denominator; }
};

class Scorer {
 public:
  explicit Scorer(const ScoreQuery& query)
      : query_(query),
        gradient_bias_(kMagicBits - query.excluded.gradient),
        hessian_bias_(kMagicBits - (query.excluded.packed >> query.row_bits)) {}

  // Calls use(index, scores) for each of one or more vectors, which begin at start(index). A score is a long
  // chain of steps, so three vectors are under way at once, each at another stage.
  template <bool Directed, class Start, class Use>
  void for_each(std::size_t vectors, const Start& start, const Use& use) const {
    Fraction<Doubles> scores = fraction<Directed>(read(start(0)));
    if (vectors > 1) {
      LeftSide<Doubles> next = read(start(1));
      for (std::size_t index = 0; index + 2 < vectors; ++index) {
        const Doubles found = scores.value();
        scores = fraction<Directed>(next);
        next = read(start(index + 2));
        use(index, found);
      }
      use(vectors - 2, scores.value());
      scores = fraction<Directed>(next);
    }
    use(vectors - 1, scores.value());
  }

  double score(const GradientSum& sum) const {
    const auto left = static_cast<double>(sum.gradient + gradient_bias_ - kMagicBits);
    const auto hessian = static_cast<double>((sum.packed >> query_.row_bits) + hessian_bias_ - kMagicBits);
    return fraction<true, double>({left, hessian + query_.l2}).value();
  }

 private:
  LeftSide<Doubles> read(const GradientSum* sums) const {
    const auto low = load<Longs>(sums);
    const auto high = load<Longs>(sums + kWidth / 2);
    const auto packed = (Vector<std::uint64_t>)shuffle<field_lane<1>>(low, high);
    const Doubles left = (Doubles)(shuffle<field_lane<0>>(low, high) + gradient_bias_) - kMagic;
    // The penalty is a whole number, so adding it along with the conversion rounds no differently.
    return {left, (Doubles)((Longs)(packed >> query_.row_bits) + hessian_bias_) - (kMagic - query_.l2)};
  }

  template <bool Directed, class V>
  Fraction<V> fraction(LeftSide<V> side) const {
    const auto [left, a] = side;
    const V b = query_.damped_hessian - a;
    V contrast = left * b - (query_.gradient - left) * a;
    if constexpr (Directed) contrast = contrast * static_cast<double>(query_.direction) < 0 ? V{} : contrast;
    return {contrast * contrast, a * b};
  }

  ScoreQuery query_;
  std::int64_t gradient_bias_;
  std::int64_t hessian_bias_;
};

// Scores up to kChunk sums, and looks for the winner's position only if it beats `best`.
constexpr std::size_t kChunk = 256;

template <bool Directed>
void scan_chunk(const GradientSum* sums, std::size_t first, std::size_t last, const Scorer& scorer,
                Scored& best) {
  // The last vector overlaps the one before it.
  const std::size_t vectors = (last - first + kWidth - 1) / kWidth;
  const auto start = [&](std::size_t vector) { return lesser(first + vector * kWidth, last - kWidth); };
  Doubles scores[kChunk / kWidth];
  Doubles top{};
  scorer.for_each<Directed>(
      vectors, [&](std::size_t vector) { return sums + start(vector); },
      [&](std::size_t vector, Doubles found) { top = greater(scores[vector] = found, top); });
  double highest = top[0];
  for (std::size_t lane = 1; lane < kWidth; ++lane) highest = greater<double>(top[lane], highest);
  if (!(highest > best.score)) return;
  best = {highest, last};
  for (std::size_t lane = 0; lane < kWidth; ++lane) {
    if (top[lane] != highest) continue;
    std::size_t vector = 0;
    while (scores[vector][lane] != highest) ++vector;
    best.at = lesser<std::size_t>(best.at, start(vector) + field_lane<0>(lane) / 2);
  }
}

template <bool Directed>
void add_all(const GradientSum* sums, std::size_t count, const Scorer& scorer, double factor, double addend,
             double* totals, const GradientSum* next) {
  if (count >= kWidth) {
    scorer.for_each<Directed>(
        count / kWidth, [&](std::size_t vector) { return sums + vector * kWidth; },
        [&](std::size_t vector, Doubles found) {
          __builtin_prefetch(next + vector * kWidth);
          double* const to = totals + vector * kWidth;
          store(to, load<Doubles>(to) + (shuffle<lane_of_sum>(found, found) * factor + addend));
        });
  }
  std::size_t at = count / kWidth * kWidth;
  for (; at < count; ++at) totals[at] += scorer.score(sums[at]) * factor + addend;
}

// G^2 / (H + l2) of one sum.
double worth_of(std::int64_t gradient, std::int64_t packed, double l2, int row_bits) {
  const auto real = static_cast<double>(gradient);
  return real * real / (static_cast<double>(packed >> row_bits) + l2);
}

// The same for two vectors of sums, in the order of `field_lane`.
Doubles worth_of(Longs low, Longs high, double l2, int row_bits) {
  const auto packed = (Vector<std::uint64_t>)shuffle<field_lane<1>>(low, high);
  const Doubles gradient = (Doubles)(shuffle<field_lane<0>>(low, high) + kMagicBits) - kMagic;
  return gradient * gradient / ((Doubles)((Longs)(packed >> row_bits) + kMagicBits) - kMagic + l2);
}

}  // namespace

template <Isa>
Scored best_score(const GradientSum* sums, std::size_t count, const ScoreQuery& query, double floor) {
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
void add_scores(const GradientSum* sums, std::size_t count, const ScoreQuery& query, double factor,
                double addend, double* totals, const GradientSum* next) {
  const Scorer scorer(query);
  if (query.direction == 0) {
    add_all<false>(sums, count, scorer, factor, addend, totals, next);
  } else {
    add_all<true>(sums, count, scorer, factor, addend, totals, next);
  }
}
BOSCAGE_EMIT_KERNEL(add_scores);

template <Isa>
double best_side(const GradientSum* sums, std::size_t count, std::size_t zero_bin, double l2, int row_bits) {
  const GradientSum all = sums[count - 1];
  double highest = 0;
  std::size_t at = 1;
  for (; at < zero_bin; ++at)
    highest = greater(worth_of(sums[at].gradient, sums[at].packed, l2, row_bits), highest);
  if (count - 1 - at < kWidth) {
    for (; at + 1 < count; ++at) {
      highest = greater(
          worth_of(all.gradient - sums[at].gradient, all.packed - sums[at].packed, l2, row_bits), highest);
    }
    return highest;
  }
  Longs alls;
  for (std::size_t lane = 0; lane < kWidth; ++lane) alls[lane] = lane % 2 == 0 ? all.gradient : all.packed;
  Doubles top{};
  for (; at + 1 < count; at += kWidth) {
    const GradientSum* const from = sums + lesser(at, count - 1 - kWidth);
    top =
        greater(worth_of(alls - load<Longs>(from), alls - load<Longs>(from + kWidth / 2), l2, row_bits), top);
  }
  for (std::size_t lane = 0; lane < kWidth; ++lane) highest = greater<double>(top[lane], highest);
  return highest;
}
BOSCAGE_EMIT_KERNEL(best_side);

// Vectors divide, but the terms are added one by one, in the same order on every instruction set.
template <Isa>
BinsApart weigh_bins(const GradientSum* sums, std::size_t count, int row_bits) {
  double worth = worth_of(sums[0].gradient, sums[0].packed, kEmptyHessian, row_bits);
  std::int64_t filled = sums[0].packed != 0 ? 1 : 0;
  Longs filled_by_lane{};
  std::size_t at = 1;
  for (; at + kWidth <= count; at += kWidth) {
    const auto alone = [&](std::size_t first) {
      return load<Longs>(sums + first) - load<Longs>(sums + first - 1);
    };
    const Longs low = alone(at);
    const Longs high = alone(at + kWidth / 2);
    filled_by_lane -= shuffle<field_lane<1>>(low, high) != 0;
    const Doubles terms = worth_of(low, high, kEmptyHessian, row_bits);
#pragma GCC unroll 8
    for (std::size_t bin = 0; bin < kWidth; ++bin) worth += terms[lane_of_sum(bin)];
  }
  for (; at < count; ++at) {
    const std::int64_t packed = sums[at].packed - sums[at - 1].packed;
    worth += worth_of(sums[at].gradient - sums[at - 1].gradient, packed, kEmptyHessian, row_bits);
    filled += static_cast<int>(packed != 0);
  }
  for (std::size_t lane = 0; lane < kWidth; ++lane) filled += filled_by_lane[lane];
  return {worth, static_cast<double>(filled)};
}
BOSCAGE_EMIT_KERNEL(weigh_bins);

}  // namespace boscage

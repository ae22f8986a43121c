// A row's gradient on the integer grid. For kernels only.
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "base/simd_lanes.h"
#include "engine/row_source.h"

namespace boscage {
namespace {

using SumVector = Vector<std::int64_t, 2>;

constexpr std::size_t kLongs = kLanes<std::int64_t>;
constexpr std::size_t kVectorSums = kLongs / 2;

// Rows keep their gradients as two floats, half the size of a sum, and are put on the grid as they are read.
class RowQuantizer {
 public:
  using Bits = Vector<std::uint64_t, 2>;

  explicit RowQuantizer(const RowSource& source)
      : gradients_(source.gradients),
        weights_(source.weights),
        scales_{source.quantizer.gradient_scale, source.quantizer.hessian_scale},
        shifts_{0, static_cast<std::uint64_t>(source.quantizer.row_bits)},
        offset_(Bits{0, 1} - ((Bits)Pair{kMagic, kMagic} << shifts_)),
        whole_weights_(source.quantizer.whole_weights) {}

  void prefetch(std::size_t row) const {
    __builtin_prefetch(gradients_ + row);
    if (weights_ != nullptr) __builtin_prefetch(weights_ + row);
  }

  SumVector operator()(std::size_t row) const { return (SumVector)((raw(row) << shifts_) + offset_); }

  // The gradient and the Hessian as they are, with no count.
  Bits plain(std::size_t row) const { return raw(row) - (Bits)Pair{kMagic, kMagic}; }

  // Calls use(at, sums, rows) with a vector of sums at a time, for `count` rows from `first`. The sum of a
  // row that is out of bag is zero.
  template <class Use>
  [[gnu::flatten]] void for_each(std::size_t first, std::size_t count, const std::uint8_t* is_out_of_bag,
                                 const Use& use) const {
    using Words = Vector<std::uint64_t>;
    Doubles scales;
    Words shifts, offset, flag_bytes;
    for (std::size_t lane = 0; lane < kLongs; ++lane) {
      scales[lane] = scales_[lane % 2];
      shifts[lane] = shifts_[lane % 2];
      offset[lane] = offset_[lane % 2];
      flag_bytes[lane] = 255ULL << 8 * (lane / 2);
    }
    for_each_vector<kVectorSums>(count, [&](std::size_t at, auto rows) {
      const auto floats = load<Vector<float, kLongs>>(gradients_ + first + at, rows * sizeof(Gradient));
      const auto raw = (Words)on_grid(to_doubles(floats) * scales, [&] {
        const auto weights = load<Vector<double, 4>>(weights_ + first + at, rows * sizeof(double));
        return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
          return __builtin_shufflevector(weights, weights, (Lane / 2)...);
        }(std::make_index_sequence<kLongs>{});
      });
      // Rows past the end count as out of bag.
      const std::uint64_t flags =
          (is_out_of_bag != nullptr ? load<std::uint32_t>(is_out_of_bag + first + at, rows) : 0) |
          ~0ULL << 8 * rows;
      use(at, (Longs)((raw << shifts) + offset) & ((flags & flag_bytes) == 0), rows);
    });
  }

 private:
  using Pair = Vector<double, 2>;

  // Adding this rounds to an integer, which then sits in the low bits.
  static constexpr double kMagic = 0x1.8p52;

  template <class V, class Weights>
  V on_grid(V scaled, const Weights& weights) const {
    if (weights_ != nullptr) {
      if (whole_weights_) scaled = at_least_one(scaled) + kMagic - kMagic;
      scaled *= weights();
    }
    return at_least_one(scaled) + kMagic;
  }

  Bits raw(std::size_t row) const {
    return (Bits)on_grid(widen(gradients_ + row) * scales_, [&] { return weights_[row]; });
  }

  // Every row has some Hessian, so no side of a split divides by zero.
  template <class V>
  static V at_least_one(V scaled) {
    V least;
    for (std::size_t lane = 0; lane < sizeof(V) / sizeof(double); ++lane)
      least[lane] = lane % 2 == 0 ? -__builtin_inf() : 1;
#ifdef __SSE2__
    if constexpr (sizeof(V) == sizeof(Pair)) return _mm_max_pd(scaled, least);
#endif
    return greater(scaled, least);
  }

  static Pair widen(const Gradient* gradient) {
#ifdef __SSE2__
    return _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(gradient))));
#else
    return Pair{gradient->first, gradient->second};
#endif
  }

  const Gradient* gradients_;
  const double* weights_;
  Pair scales_;
  Bits shifts_;
  Bits offset_;
  bool whole_weights_;
};

}  // namespace
}  // namespace boscage

// A row's gradient on the integer grid. For kernels only.
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "base/simd.h"
#include "engine/row_source.h"

namespace boscage {
namespace {

using SumVector = Vector<std::int64_t, 2>;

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

  SumVector operator()(std::size_t row) const { return finish(raw(row), 1); }

  // Many rows are summed quicker by adding these up, and finishing only the sum.
  Bits raw(std::size_t row) const {
    Pair scaled = widen(gradients_ + row) * scales_;
    if (weights_ != nullptr) {
      if (whole_weights_) scaled = at_least_one(scaled) + kMagic - kMagic;
      scaled *= weights_[row];
    }
    return (Bits)(at_least_one(scaled) + kMagic);
  }

  SumVector finish(Bits sum, std::uint64_t rows) const {
    return (SumVector)((sum << shifts_) + rows * offset_);
  }

  // The first half of the sum, for a row without a weight.
  std::int64_t plain_gradient(std::size_t row) const {
    return __builtin_bit_cast(std::int64_t, gradients_[row].first* scales_[0] + kMagic) -
           __builtin_bit_cast(std::int64_t, kMagic);
  }

 private:
  using Pair = Vector<double, 2>;

  // Adding this rounds to an integer, which then sits in the low bits.
  static constexpr double kMagic = 0x1.8p52;

  // Every row has some Hessian, so no side of a split divides by zero.
  static Pair at_least_one(Pair scaled) {
    constexpr Pair kLeast{-__builtin_inf(), 1};
#ifdef __SSE2__
    return _mm_max_pd(scaled, kLeast);
#else
    return greater(scaled, kLeast);
#endif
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

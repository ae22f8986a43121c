// Scores are doubles and gradients are pairs of floats; these move a vector of rows between them. For kernels
// only.
#pragma once

#if BOSCAGE_VECTOR_BYTES == 32
#include <immintrin.h>
#endif

#include "base/gradient.h"
#include "base/simd.h"

namespace boscage {
namespace {

// As many doubles as Floats has lanes.
struct Wide {
  Doubles low;
  Doubles high;

  Wide operator-(Wide other) const { return {low - other.low, high - other.high}; }
  Wide operator*(double factor) const { return {low * factor, high * factor}; }
};

inline Wide load_wide(const double* from, std::size_t lanes) {
  constexpr std::size_t kHalf = kLanes<double>;
  return {load<Doubles>(from, lesser(lanes, kHalf) * sizeof(double)),
          lanes > kHalf ? load<Doubles>(from + kHalf, (lanes - kHalf) * sizeof(double)) : Doubles{}};
}

inline Floats narrow(Wide wide) {
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
    using Half = Vector<float, kLanes<double>>;
    const auto low = __builtin_convertvector(wide.low, Half);
    const auto high = __builtin_convertvector(wide.high, Half);
    return __builtin_shufflevector(low, high, Lane..., (Lane + kLanes<double>)...);
  }(std::make_index_sequence<kLanes<double>>{});
}

inline Floats magnitude(Floats x) { return (Floats)((Ints)x & INT32_MAX); }

template <int Half>
constexpr int interleaved_lane(std::size_t lane) {
  return static_cast<int>(Half * kLanes<double> + lane / 2 + lane % 2 * kLanes<float>);
}

inline void store_gradients(Gradient* to, Floats first, Floats second, std::size_t lanes) {
  constexpr std::size_t kHalf = kLanes<double>;
#if BOSCAGE_VECTOR_BYTES == 32
  // Storing the halves apart is quicker than exchanging them.
  if (lanes == kLanes<float>) {
    _mm256_storeu2_m128(&to[4].first, &to[0].first, _mm256_unpacklo_ps(first, second));
    _mm256_storeu2_m128(&to[6].first, &to[2].first, _mm256_unpackhi_ps(first, second));
    return;
  }
#endif
  store(to, shuffle<interleaved_lane<0>>(first, second), lesser(lanes, kHalf) * sizeof(Gradient));
  if (lanes > kHalf)
    store(to + kHalf, shuffle<interleaved_lane<1>>(first, second), (lanes - kHalf) * sizeof(Gradient));
}

}  // namespace
}  // namespace boscage

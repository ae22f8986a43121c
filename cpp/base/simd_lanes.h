// Moves between lanes, for which compilers do not find the best instructions. Only *.simd.cpp files include
// this.
#pragma once

#if BOSCAGE_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

#include <utility>

#include "base/simd.h"

namespace boscage {
namespace {

// What comparing vectors of T gives.
template <class T>
using Flags = decltype(Vector<T>{} > Vector<T>{});

template <class Half, class V, std::size_t... Lane>
inline Vector<Half> low_halves(V a, V b, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector((Vector<Half>)a, (Vector<Half>)b, (2 * Lane)...);
}

template <class Half, class V>
inline Vector<Half> low_halves(V a, V b) {
  return low_halves<Half>(a, b, std::make_index_sequence<kLanes<Half>>{});
}

inline Doubles to_doubles(Vector<float, kLanes<double>> values) {
#if BOSCAGE_VECTOR_BYTES == 64
  return _mm512_maskz_cvtps_pd(0xff, values);
#elif BOSCAGE_VECTOR_BYTES == 32
  return _mm256_cvtps_pd(values);
#else
  return __builtin_convertvector(values, Doubles);
#endif
}

// One byte for each lane of four vectors. The lanes are in the range of a signed byte.
inline Bytes to_bytes(const Flags<float>* wide) {
#if BOSCAGE_VECTOR_BYTES == 32
  const auto packed = (Ints)_mm256_packs_epi16(_mm256_packs_epi32((__m256i)wide[0], (__m256i)wide[1]),
                                               _mm256_packs_epi32((__m256i)wide[2], (__m256i)wide[3]));
  return (Bytes)__builtin_shufflevector(packed, packed, 0, 4, 1, 5, 2, 6, 3, 7);
#else
  return low_halves<std::uint8_t>(low_halves<std::uint16_t>(wide[0], wide[1]),
                                  low_halves<std::uint16_t>(wide[2], wide[3]));
#endif
}

// The same for eight.
inline Bytes to_bytes(const Flags<double>* wide) {
  Flags<float> halves[4];
  for (int i = 0; i < 4; ++i) halves[i] = low_halves<std::int32_t>(wide[2 * i], wide[2 * i + 1]);
  return to_bytes(halves);
}

#if BOSCAGE_VECTOR_BYTES == 64
inline Longs widen_bytes(const std::uint8_t* bytes) {
  return (Longs)_mm512_maskz_cvtepu8_epi64(0xff, _mm_cvtsi64_si128(load<std::int64_t>(bytes)));
}
#endif

}  // namespace
}  // namespace boscage

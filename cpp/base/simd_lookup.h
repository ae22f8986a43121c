// Tables that are small enough for shuffles to look up a whole vector of places. Only *.simd.cpp files
// include this.
#pragma once

#include "base/simd_lanes.h"

namespace boscage {
namespace {

#if BOSCAGE_VECTOR_BYTES == 64
template <class T>
constexpr int kShuffledEntries = 2 * kLanes<T>;

template <int Entries, class T, class Places>
inline Vector<T> shuffle_table(const T* table, Places places) {
  const auto low = load<__m512i>(table);
  const auto high = Entries > kLanes<T> ? load<__m512i>(table + kLanes<T>) : low;
  if constexpr (sizeof(T) == 1) {
    return (Vector<T>)(Entries > kLanes<T> ? _mm512_permutex2var_epi8(low, (__m512i)places, high)
                                           : _mm512_maskz_permutexvar_epi8(~0ULL, (__m512i)places, low));
  } else if constexpr (sizeof(T) == 4) {
    return (Vector<T>)(Entries > kLanes<T> ? _mm512_permutex2var_epi32(low, (__m512i)places, high)
                                           : _mm512_maskz_permutexvar_epi32(0xffff, (__m512i)places, low));
  } else {
    return (Vector<T>)_mm512_permutex2var_epi64(low, (__m512i)places, high);
  }
}
#elif BOSCAGE_VECTOR_BYTES == 32
template <class T>
constexpr int kShuffledEntries = sizeof(T) == 1 ? 16 : kLanes<T>;

template <int Entries, class T, class Places>
inline Vector<T> shuffle_table(const T* table, Places places) {
  if constexpr (sizeof(T) == 1) {
    return (Vector<T>)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(table)),
                                          (__m256i)(places & 15));
  } else {
    static_assert(sizeof(T) == 4);
    return (Vector<T>)_mm256_permutevar8x32_epi32(load<__m256i>(table), (__m256i)places);
  }
}
#else
template <class T>
constexpr int kShuffledEntries = 256;

template <int Entries, class T, class Places>
inline Vector<T> shuffle_table(const T* table, Places places) {
  Vector<T> found{};
  for (int lane = 0; lane < kLanes<T>; ++lane) found[lane] = table[places[lane]];
  return found;
}
#endif

// Each lane's entry in a table of 2^Bits. It reads at least a whole vector of the table.
template <int Bits, class T, class Places>
[[gnu::always_inline]] inline Vector<T> look_up(const T* table, Places places) {
  if constexpr (1 << Bits <= kShuffledEntries<T>) {
    return shuffle_table<1 << Bits>(table, places);
  } else {
    constexpr int kHalf = 1 << (Bits - 1);
    const Vector<T> low = look_up<Bits - 1>(table, places);
    const Vector<T> high = look_up<Bits - 1>(table + kHalf, places);
    return (places & kHalf) == 0 ? low : high;
  }
}

// Calls work(number) with `number` as a constant, which is raised to `Least`.
template <int Least, int Most, class Work>
inline void with_constant(int number, const Work& work) {
  if constexpr (Least < Most) {
    if (number > Least) return with_constant<Least + 1, Most>(number, work);
  }
  work(std::integral_constant<int, Least>{});
}

}  // namespace
}  // namespace boscage

// Vector types for kernels. Only *.simd.cpp files include this.
//
// Everything here has internal linkage. A kernel must not call inline or STL functions that other files
// share: the linker keeps one copy, and could hand AVX code to a processor without it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "base/isa.h"

// Ends a kernel's definition: emits it for the instruction set being compiled.
#define BOSCAGE_EMIT_KERNEL(name) template decltype(name<Isa::BOSCAGE_ISA>) name<Isa::BOSCAGE_ISA>

namespace boscage {
namespace {

constexpr int kVectorBytes = BOSCAGE_VECTOR_BYTES;

template <class T>
constexpr int kLanes = kVectorBytes / static_cast<int>(sizeof(T));

template <class T, int Lanes>
struct VectorType {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));  // NOLINT(modernize-use-using)
};

template <class T, int Lanes = kLanes<T>>
using Vector = typename VectorType<T, Lanes>::type;

using Bytes = Vector<std::uint8_t>;
using Floats = Vector<float>;
using Doubles = Vector<double>;
using Ints = Vector<std::int32_t>;
using Longs = Vector<std::int64_t>;

template <class V>
inline V load(const void* from, std::size_t bytes = sizeof(V)) {
  V value{};
  __builtin_memcpy(&value, from, bytes);
  return value;
}

template <class V>
inline void store(void* to, V value, std::size_t bytes = sizeof(V)) {
  __builtin_memcpy(to, &value, bytes);
}

// Calls step(first, lanes) for each whole vector of `count` items, and once more for any that are left.
// `lanes` is a constant in the first case, so that loads and stores of that many items are single moves.
template <std::size_t Lanes, class Step>
[[gnu::flatten]] inline void for_each_vector(std::size_t count, const Step& step) {
  std::size_t first = 0;
  for (; first + Lanes <= count; first += Lanes) step(first, std::integral_constant<std::size_t, Lanes>{});
  if (first < count) step(first, count - first);
}

// Lane i of the result is lane Pick(i) of `a` followed by `b`.
template <auto Pick, class V>
inline V shuffle(V a, V b) {
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
    return __builtin_shufflevector(a, b, Pick(Lane)...);
  }(std::make_index_sequence<sizeof(V) / sizeof(a[0])>{});
}

template <class V, class T>
inline V broadcast(T value) {
  return value - V{};
}

template <class V>
inline V lesser(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V greater(V a, V b) {
  return a > b ? a : b;
}

}  // namespace
}  // namespace boscage

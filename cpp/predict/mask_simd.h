// A RowMask in registers. Only *.simd.cpp files include this.
#pragma once

#include "base/simd.h"
#include "predict/kernels.h"

namespace boscage {
namespace {

using Words = Vector<std::uint64_t>;
constexpr int kMaskParts = kMaskBytes / kVectorBytes;

// g++ would keep one vector that is wider than the processor's in memory.
struct Mask {
  Words parts[kMaskParts];
};

template <class Part>
[[gnu::always_inline]] inline Mask make_mask(const Part& part) {
  Mask mask;
#pragma GCC unroll 4
  for (int i = 0; i < kMaskParts; ++i) mask.parts[i] = part(i);
  return mask;
}

inline Mask operator&(const Mask& a, const Mask& b) {
  return make_mask([&](int i) { return a.parts[i] & b.parts[i]; });
}
inline Mask operator|(const Mask& a, const Mask& b) {
  return make_mask([&](int i) { return a.parts[i] | b.parts[i]; });
}
inline Mask operator^(const Mask& a, const Mask& b) {
  return make_mask([&](int i) { return a.parts[i] ^ b.parts[i]; });
}
inline Mask operator~(const Mask& a) {
  return make_mask([&](int i) { return ~a.parts[i]; });
}

inline Mask no_rows() {
  return make_mask([](int) { return Words{}; });
}
inline Mask all_rows() { return ~no_rows(); }

inline Mask get(const RowMask& from) {
  return make_mask([&](int i) { return load<Words>(from.bytes + i * kVectorBytes); });
}

inline void put(RowMask& to, const Mask& mask) {
#pragma GCC unroll 4
  for (int i = 0; i < kMaskParts; ++i) store(to.bytes + i * kVectorBytes, mask.parts[i]);
}

inline bool has_rows(const Mask& mask) {
  Words any{};
  for (const Words& part : mask.parts) any |= part;
  std::uint64_t bits = 0;
  for (int i = 0; i < kLanes<std::uint64_t>; ++i) bits |= any[i];
  return bits != 0;
}

template <int Distance>
inline void exchange_bits(Words* lines, std::uint64_t low_bits) {
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    if ((i & Distance) != 0) continue;
    const Words differing = ((lines[i] >> Distance) ^ lines[i + Distance]) & low_bits;
    lines[i] ^= differing << Distance;
    lines[i + Distance] ^= differing;
  }
}

// Turns a byte for each row into a mask for each of the eight bits, or back. Reads line(i) for each i
// below 8.
template <class Line>
inline void transpose_lines(const Line& line, void* to) {
  for (std::size_t part = 0; part < kMaskBytes; part += kVectorBytes) {
    Words lines[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) lines[i] = load<Words>(line(i) + part);
    exchange_bits<4>(lines, 0x0f0f0f0f0f0f0f0f);
    exchange_bits<2>(lines, 0x3333333333333333);
    exchange_bits<1>(lines, 0x5555555555555555);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) store(static_cast<char*>(to) + i * kMaskBytes + part, lines[i]);
  }
}

inline void transpose_bits(const void* from, void* to) {
  transpose_lines([&](int i) { return static_cast<const char*>(from) + i * kMaskBytes; }, to);
}

}  // namespace
}  // namespace boscage

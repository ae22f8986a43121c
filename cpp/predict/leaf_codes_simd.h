// From the masks to a tree's leaf code for each row, by way of a mask for each bit. Only *.simd.cpp files
// include this.
#pragma once

#include "predict/mask_simd.h"

namespace boscage {
namespace {

inline Mask mask_of(const RowMask* masks, std::uint32_t condition) {
  return get(*reinterpret_cast<const RowMask*>(reinterpret_cast<const char*>(masks) + condition));
}

// Writes onward[i] = rows that end in twig i or a later one, as the scratch.
inline void code_crown(const TreeBlock& block, const PackedTree& tree) {
  const std::uint32_t* const conditions = block.conditions + tree.first_condition;
  const CrownSplit* const cuts = block.cuts + tree.first_cut;
  const RowMask* const masks = block.masks;
  RowMask* const onward = block.scratch;
  const std::size_t count = tree.cuts;
  put(onward[0], all_rows());
  put(onward[count + 1], no_rows());
  for (std::size_t i = 0; i < count; ++i) {
    const CrownSplit& cut = cuts[i];
    put(onward[cut.middle], get(onward[cut.high]) | (get(onward[cut.low]) & mask_of(masks, conditions[i])));
  }
}

// Writes the bits of each row's twig number. Bit b is the parity of the multiples of 2^b that the number has
// reached. The low bits come from a loop of fixed length, whose end the processor can foresee.
inline void number_twigs(const RowMask* onward, std::size_t cuts, int bit_count, RowMask* bits) {
  constexpr int kLowBits = 3;
  Mask parity = no_rows();
  for (int bit = bit_count - 1; bit >= kLowBits; --bit) {
    const std::size_t step = std::size_t{1} << bit;
    for (std::size_t twig = step; twig < std::size_t{1} << bit_count; twig += 2 * step)
      parity = parity ^ get(onward[lesser(twig, cuts + 1)]);
    put(bits[bit], parity);
  }
  Mask low[kLowBits] = {};
  for (std::size_t first = 0; first < std::size_t{1} << bit_count; first += 1 << kLowBits) {
#pragma GCC unroll 8
    for (int twig = 1; twig < 1 << kLowBits; ++twig)
      low[__builtin_ctz(twig)] = low[__builtin_ctz(twig)] ^ get(onward[lesser(first + twig, cuts + 1)]);
  }
#pragma GCC unroll 4
  for (int bit = kLowBits - 1; bit >= 0; --bit) {
    parity = parity ^ low[bit];
    if (bit < bit_count) put(bits[bit], parity);
  }
}

template <int Height>
[[gnu::always_inline]] inline void descend(const Mask& here, const std::uint32_t* conditions,
                                           const RowMask* masks, Mask* paths) {
  const Mask right = here & mask_of(masks, *conditions);
  paths[Height - 1] = paths[Height - 1] | right;
  if constexpr (Height > 1) {
    descend<Height - 1>(here ^ right, conditions + 1, masks, paths);
    descend<Height - 1>(right, conditions + (1 << (Height - 1)), masks, paths);
  }
}

// Adds the path bits of the twigs of this height and above. They never leave the registers.
template <int Height>
[[gnu::always_inline]] inline void code_twigs(const TreeBlock& block, const PackedTree& tree,
                                              const std::uint32_t* conditions, const std::uint16_t* number,
                                              Mask* paths) {
  for (const std::uint16_t* end = number + tree.twigs[Height - 1]; number != end;
       ++number, conditions += (1 << Height) - 1) {
    const RowMask* const bounds = block.scratch + *number;
    descend<Height>(get(bounds[0]) ^ get(bounds[1]), conditions, block.masks, paths);
  }
  if constexpr (Height < kMaxTwigHeight) code_twigs<Height + 1>(block, tree, conditions, number, paths);
}

// Writes a line of bytes for each byte that the tree's codes have.
template <int CodeBytes>
void find_code_bytes(const TreeBlock& block, const PackedTree& tree, std::uint8_t* bytes) {
  const std::uint32_t* conditions = block.conditions + tree.first_condition;
  if (tree.symmetric) {
    const auto* const masks = reinterpret_cast<const char*>(block.masks);
    for (int byte = 0; byte < CodeBytes; ++byte)
      transpose_lines([&](int bit) { return masks + conditions[8 * byte + bit]; }, bytes + byte * kMaskRows);
    return;
  }
  RowMask bits[8 * CodeBytes];
#pragma GCC unroll 16
  for (RowMask& bit : bits) put(bit, no_rows());
  code_crown(block, tree);
  Mask paths[kMaxTwigHeight] = {};
  code_twigs<1>(block, tree, conditions + tree.cuts, block.twig_numbers + tree.first_twig, paths);
#pragma GCC unroll 4
  for (int bit = 0; bit < kMaxTwigHeight; ++bit) put(bits[bit], paths[bit]);
  number_twigs(block.scratch, tree.cuts, tree.code_bits - tree.path_bits, bits + tree.path_bits);
  for (int byte = 0; byte < CodeBytes; ++byte) transpose_bits(bits + 8 * byte, bytes + byte * kMaskRows);
}

inline void find_codes(const TreeBlock& block, const PackedTree& tree, std::uint8_t* codes) {
  find_code_bytes<1>(block, tree, codes);
}

inline void find_codes(const TreeBlock& block, const PackedTree& tree, std::uint16_t* codes) {
  alignas(64) std::uint8_t bytes[2 * kMaskRows];
  if (tree.code_bits <= 8) {
    find_code_bytes<1>(block, tree, bytes);
    for (std::size_t row = 0; row < kMaskRows; ++row) codes[row] = bytes[row];
  } else {
    find_code_bytes<2>(block, tree, bytes);
    for (std::size_t row = 0; row < kMaskRows; ++row) codes[row] = bytes[row] | bytes[kMaskRows + row] << 8;
  }
}

}  // namespace
}  // namespace boscage

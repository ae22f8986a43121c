// From the masks to a tree's leaf code for each row, by way of a mask for each bit. Only *.simd.cpp files
// include this.
#pragma once

#include "predict/mask_simd.h"

namespace boscage {
namespace {

inline Mask mask_of(const RowMask* masks, std::uint32_t condition) {
  return get(*reinterpret_cast<const RowMask*>(reinterpret_cast<const char*>(masks) + condition));
}

// Writes onward[i] = rows that end in twig i or a later one, and the bits of each row's twig number. Bit b is
// the parity of the multiples of 2^b that the number has reached.
inline void code_crown(const TreeBlock& block, const PackedTree& tree, RowMask* bits) {
  const std::uint32_t* const conditions = block.conditions + tree.first_condition;
  const Cut* const cuts = block.cuts + tree.first_cut;
  const RowMask* const masks = block.masks;
  RowMask* const onward = block.scratch;
  const std::size_t count = tree.cuts;
  put(onward[0], all_rows());
  put(onward[count + 1], no_rows());
  for (std::size_t i = 0; i < count; ++i) {
    const Cut& cut = cuts[i];
    put(onward[cut.middle], get(onward[cut.high]) | (get(onward[cut.low]) & mask_of(masks, conditions[i])));
  }
  Mask parity = no_rows();
  for (int bit = tree.code_bits - tree.path_bits - 1; bit >= 0; --bit) {
    const std::size_t step = std::size_t{1} << bit;
    for (std::size_t twig = step; twig <= count; twig += 2 * step) parity = parity ^ get(onward[twig]);
    put(bits[bit], parity);
  }
}

template <int Height>
[[gnu::always_inline]] inline void descend(Words here, const std::uint32_t* conditions,
                                           const std::uint8_t* masks, Words* paths) {
  const Words right = here & load<Words>(masks + *conditions);
  paths[Height - 1] |= right;
  if constexpr (Height > 1) {
    descend<Height - 1>(here ^ right, conditions + 1, masks, paths);
    descend<Height - 1>(right, conditions + (1 << (Height - 1)), masks, paths);
  }
}

// Adds the path bits of the twigs of this height and above. A twig never leaves the registers.
template <int Height>
void code_twigs(const TreeBlock& block, const PackedTree& tree, const std::uint32_t* conditions,
                const std::uint16_t* number, RowMask* bits) {
  const auto* const masks = reinterpret_cast<const std::uint8_t*>(block.masks);
  const RowMask* const onward = block.scratch;
  for (const std::uint16_t* end = number + tree.twigs[Height - 1]; number != end;
       ++number, conditions += (1 << Height) - 1) {
    const RowMask* const bounds = onward + *number;
#pragma GCC unroll 1
    for (std::size_t part = 0; part < kMaskBytes; part += kVectorBytes) {
      Words paths[Height];
      for (int bit = 0; bit < Height; ++bit) paths[bit] = load<Words>(bits[bit].bytes + part);
      descend<Height>(load<Words>(bounds[0].bytes + part) ^ load<Words>(bounds[1].bytes + part), conditions,
                      masks + part, paths);
      for (int bit = 0; bit < Height; ++bit) store(bits[bit].bytes + part, paths[bit]);
    }
  }
  if constexpr (Height < kMaxTwigHeight) {
    if (Height < tree.path_bits) code_twigs<Height + 1>(block, tree, conditions, number, bits);
  }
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
  code_crown(block, tree, bits + tree.path_bits);
  code_twigs<1>(block, tree, conditions + tree.cuts, block.twig_numbers + tree.first_twig, bits);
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

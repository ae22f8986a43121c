// The kernels of batch prediction. They work on a block of rows, with one bit for each row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

constexpr std::size_t kMaskBytes = 64;
constexpr std::size_t kBlockRows = 8 * kMaskBytes;

// Row r is bit r / kMaskBytes of byte r % kMaskBytes, so that bytes and bits convert without moving lanes.
struct alignas(kMaskBytes) RowMask {
  std::uint8_t bytes[kMaskBytes];
};

// Writes masks[k] = rows whose bin is above k, for each k below `count`. Tells whether the last has a row.
template <Isa>
bool masks_from_bins(const std::uint8_t* bins, int count, RowMask* masks);

// Writes masks[k] = rows whose byte has bit k, for each of the eight.
template <Isa>
void masks_from_bits(const std::uint8_t* bytes, RowMask* masks);

// The result of masks_from_bins, from masks[k] = rows that moved into or out of bin k + 1, all rows having
// started in `usual_bin`.
template <Isa>
bool masks_from_moves(int usual_bin, int count, RowMask* masks);

struct MaskPair {
  std::uint32_t kept, removed;
};

// Writes the rows of each pair's first mask that its second lacks.
template <Isa>
void subtract_masks(const MaskPair* pairs, std::size_t count, const RowMask* masks, RowMask* out);

enum class TreeShape : std::uint8_t {
  symmetric,  // one question for each level, from the bottom; a leaf's code is its path
  complete,   // padded to full depth with kNever, in preorder; a leaf's code is its path
  ragged,     // one question and one Cut for each split, parents first; leaves count from the left
};

// The answer that sends no row to the right.
constexpr std::uint32_t kNever = 0;

// A split that has the leaves [low, middle) on its left, and [middle, high) on its right.
struct Cut {
  std::uint16_t low, middle, high;
};

constexpr int kMaxCodeBits = 15;
constexpr std::size_t kMaxGroupTrees = 16;

// The `first_*` fields are places in the arrays of a TreeBlock.
struct PackedTree {
  TreeShape shape;
  int code_bits;
  std::size_t splits;
  std::size_t first_question, first_cut, first_value;
};

// Trees that add to the same outputs, whose sums stay in registers from one tree to the next.
struct TreeGroup {
  std::size_t first_tree, trees;
  int output, width;
  int code_bits;  // the most of any tree
};

struct TreeBlock {
  const PackedTree* trees;
  const std::uint32_t* questions;  // places in `answers`
  const Cut* cuts;
  const double* values;  // codes x width for each tree
  const RowMask* answers;
  RowMask* scratch;  // one more than the leaves of any ragged tree
  double* scores;    // rows x outputs
  std::size_t rows, outputs;
};

template <Isa>
void add_tree_group(const TreeBlock& block, const TreeGroup& group);

}  // namespace boscage

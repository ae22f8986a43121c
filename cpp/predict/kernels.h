// The kernels of batch prediction. They work on a block of rows, with one bit for each row.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

constexpr std::size_t kMaskBytes = 64;
constexpr std::size_t kMaskRows = 8 * kMaskBytes;

// Row r is bit r / kMaskBytes of byte r % kMaskBytes, so that bytes and bits convert without moving lanes.
struct alignas(kMaskBytes) RowMask {
  std::uint8_t bytes[kMaskBytes];
};

// Writes masks[k] = rows whose bin is above k, for each k below `count`. Tells whether the last has a row.
template <Isa>
bool masks_from_bins(const std::uint8_t* bins, int count, RowMask* masks);

constexpr std::size_t kMostShuffledPlaces = 256;

// Writes masks[8 * t + k] = rows whose byte in table t has bit k. Each table has `size` bytes: one for NaN,
// one for each category code from 0, and one for all other values. kMostShuffledPlaces more may be read.
template <Isa>
void masks_from_codes(const double* codes, std::size_t rows, const std::uint8_t* tables, std::size_t count,
                      std::size_t size, RowMask* masks);

// The result of masks_from_bins, from masks[k] = rows that moved into or out of bin k + 1, all rows having
// started in `usual_bin`.
template <Isa>
bool masks_from_moves(int usual_bin, int count, RowMask* masks);

struct MaskDifference {
  std::uint32_t result, kept, removed;
};

// Gives each result the rows of `kept` that `removed` lacks.
template <Isa>
void subtract_masks(const MaskDifference* differences, std::size_t count, RowMask* masks);

// The mask that sends no row to the right.
constexpr std::uint32_t kNever = 0;

constexpr int kMaxTwigHeight = 4;
constexpr int kMaxCodeBits = 16;
constexpr int kLeastCountBits = 4;  // of the codes in a table of counts
constexpr std::size_t kMaxGroupTrees = 24;
constexpr int kSliceValues = 8;           // a cache line
constexpr std::size_t kSpareValues = 64;  // may be read past the last tree's values

// A cut: a split that has the twigs [low, middle) on its left, and [middle, high) on its right.
struct CrownSplit {
  std::uint16_t low, middle, high;
};

// A tree is a crown of cuts, of any shape, that ends in twigs: low subtrees, padded with kNever until they
// are complete. A leaf's code is its twig's number from the left, followed by `path_bits` for its path in the
// twig. The conditions are those of the cuts, parents first, and then those of each twig in preorder, low
// twigs first. A symmetric tree is one twig of any height, with a condition for each level from the bottom,
// padded with kNever to whole bytes of code.
//
// Leaf values are cut into slices of kSliceValues outputs, and each slice is a table by code. So a pass over
// one slice of several trees stays in the first-level cache. Counts are laid out by group instead.
struct PackedTree {
  bool symmetric = false;
  int path_bits = 0, code_bits = 0;
  std::uint32_t codes = 0;
  std::uint16_t cuts = 0;
  std::uint16_t twigs[kMaxTwigHeight] = {};  // how many have each height from 1
  std::size_t first_condition = 0, first_cut = 0, first_twig = 0, first_value = 0;  // in a TreeBlock's arrays
};

// Trees that add to the same outputs, whose sums stay in registers from one tree to the next.
struct TreeGroup {
  std::size_t first_tree, trees;
  int output, width;
  int code_bits;                               // the most of any tree
  std::size_t first_fetched = 0, fetched = 0;  // values to bring into the cache meanwhile
};

struct TreeBlock {
  const PackedTree* trees;
  const std::uint32_t* conditions;  // byte offsets in `masks`
  const CrownSplit* cuts;
  const std::uint16_t* twig_numbers;
  const double* values;  // codes x width for each tree, in slices
  const RowMask* masks;
  RowMask* scratch;  // two more than the cuts of any tree
  double* scores;    // rows x outputs
  std::size_t rows, outputs;
};

template <Isa>
void add_tree_group(const TreeBlock& block, const TreeGroup& group);

// Leaves that are whole numbers of a unit are added as 16-bit counts, to 32-bit totals. A group's trees have
// codes of one byte, and its sums fit 16 bits.
//
// By output, a shuffle looks up a vector of rows. The counts are [output][tree][low or high byte][code], with
// 2^code_bits codes, and the totals are [output][row % 4][row / 4].
template <Isa>
void add_counts_by_output(const TreeBlock& block, const TreeGroup& group, const std::uint8_t* counts,
                          std::int32_t* totals);

// By row, a vector holds a slice of `span` outputs: 8, 16 or 32. The counts are [slice][tree][code][output],
// and the totals are [slice][row][output].
template <Isa>
void add_counts_by_row(const TreeBlock& block, const TreeGroup& group, const std::uint8_t* counts, int span,
                       std::int32_t* totals);

}  // namespace boscage

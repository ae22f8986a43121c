// Trees laid out for blocks of rows. A split costs a few instructions for a whole block.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "predict/kernels.h"
#include "predict/leaf_counts.h"
#include "predict/leaf_values.h"
#include "predict/mask_builder.h"

namespace boscage {

class PackedTrees {
 public:
  static bool can_pack(const Tree& tree) { return tree.nodes.size() < std::size_t{1} << kMaxCodeBits; }

  // Packs the leading trees, as many as keep the masks within a cache's reach, and drops them from `trees`.
  PackedTrees(const Forest& forest, std::span<const Tree>& trees, const LeafUnits& units);

  std::size_t scratch_masks() const {
    return mask_builder_->mask_count() +
           std::max(mask_builder_->spare_masks(), most_cuts_ + 2 + counts_.scratch_masks());
  }

  // Roughly the processor cycles that a block takes however few its rows.
  std::size_t block_cost() const { return block_cost_; }

  // Adds the trees to the scores of `count` rows, at most kMaskRows, from row `first`.
  void add(const Table& table, std::size_t first, std::size_t count, RowMask* scratch, double* scores) const;

 private:
  std::size_t outputs_;
  std::optional<MaskBuilder> mask_builder_;
  std::vector<PackedTree> trees_;
  std::vector<std::uint32_t> conditions_[2];  // for blocks without and with missing values
  std::vector<CrownSplit> cuts_;
  std::vector<std::uint16_t> twig_numbers_;
  LeafCounts counts_;
  LeafValues values_;
  std::size_t most_cuts_ = 0;
  std::size_t block_cost_ = 0;
};

}  // namespace boscage

// Trees laid out for blocks of rows. A split costs a few instructions for a whole block.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "predict/kernels.h"
#include "predict/mask_builder.h"

namespace boscage {

class PackedTrees {
 public:
  static bool can_pack(const Tree& tree) { return tree.nodes.size() < std::size_t{1} << kMaxCodeBits; }

  // Packs the leading trees, as many as keep the masks within a cache's reach, and drops them from `trees`.
  PackedTrees(const Forest& forest, std::span<const Tree>& trees);

  std::size_t scratch_masks() const {
    return mask_builder_->mask_count() + std::max(mask_builder_->spare_masks(), most_cuts_ + 2);
  }

  // Roughly the processor cycles that a block takes however few its rows.
  std::size_t block_cost() const;

  // Adds the trees to the scores of `count` rows, at most kMaskRows, from row `first`.
  void add(const Table& table, std::size_t first, std::size_t count, RowMask* scratch, double* scores) const;

 private:
  struct Outline;

  // A tree whose conditions are packed, and whose values are not yet.
  struct CodedTree {
    const Tree* source;
    PackedTree packed;
    std::vector<std::int32_t> leaves;  // for each code, its place among the source's leaf values
  };

  CodedTree pack(const Tree& tree, ConditionList& list);
  void pack_twig(const Outline& outline, CodedTree& coded, int index, int height, std::size_t first_code,
                 std::size_t condition);
  static void sort_by_output(std::vector<CodedTree>& trees);
  void group(std::span<const CodedTree> trees);
  void pack_values(std::span<const CodedTree> trees);

  std::size_t outputs_;
  std::optional<MaskBuilder> mask_builder_;
  std::vector<TreeGroup> groups_;
  std::vector<PackedTree> trees_;
  std::vector<std::uint32_t> conditions_[2];  // for blocks without and with missing values
  std::vector<Cut> cuts_;
  std::vector<std::uint16_t> twig_numbers_;
  Buffer<double> values_;
  std::size_t most_cuts_ = 0;
};

}  // namespace boscage

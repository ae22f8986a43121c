// The leaves of a pack's trees, as 16-bit counts of a unit.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.h"
#include "model/leaf_units.h"
#include "predict/coded_tree.h"

namespace boscage {

class LeafCounts {
 public:
  // More could overflow a total.
  static constexpr std::size_t kMostTrees = 1 << 16;

  LeafCounts() = default;

  // Takes the trees that gain from it, and moves them to the front in the order in which they are added. The
  // others keep their order.
  LeafCounts(std::span<CodedTree> trees, const LeafUnits& units);

  std::size_t trees() const { return groups_.empty() ? 0 : groups_.back().first_tree + groups_.back().trees; }
  std::size_t scratch_masks() const { return total_count() * sizeof(std::int32_t) / kMaskBytes; }

  // The block's leading trees are those that this took.
  void add(const TreeBlock& block, RowMask* scratch) const;

 private:
  std::size_t padded(std::size_t outputs) const;
  std::size_t total_count() const { return groups_.empty() ? 0 : padded(units_.size()) * kMaskRows; }
  std::size_t bytes_of(const TreeGroup& group) const {
    return 2 * group.trees * padded(group.width) << group.code_bits;
  }
  double largest_count(const Tree& tree) const;
  void group(std::span<const CodedTree> trees);
  void write(const TreeGroup& group, std::span<const CodedTree> trees, std::uint8_t* out) const;

  std::vector<double> units_;
  int span_ = 1;  // the outputs that are added together: one, or else the sums are by row
  std::vector<TreeGroup> groups_;
  Buffer<std::uint8_t> counts_;
};

}  // namespace boscage

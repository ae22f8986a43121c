// Trees laid out for one row at a time. Several trees are walked at once, without branches, so that their
// loads overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "predict/inputs.h"

namespace boscage {

class RowWalker {
 public:
  RowWalker(const Forest& forest, std::span<const Tree> trees);

  // Both work on `count` rows from row `first`, and write from the start of their last argument.
  void add(const Table& table, std::size_t first, std::size_t count, double* scores) const;
  void find_leaves(const Table& table, std::size_t first, std::size_t count, std::int32_t* nodes) const;

 private:
  // A row has two slots for each input. NaN goes right in the first, and is -infinity in the second. A leaf
  // reads a last slot that is always -infinity, and is its own left child.
  struct Step {
    union {
      double threshold;  // in a leaf, its first value
      const Node* set_split;
    };
    std::uint32_t slot;  // plus kSetSplit
    std::uint32_t left;
  };
  static constexpr std::uint32_t kSetSplit = 1U << 31;

  struct Root {
    std::uint32_t step;
    int height, output, width;
  };

  // Calls visit(row from 0, tree, its leaf's step) in the order of rows and trees.
  template <class Visit>
  void walk(const Table& table, std::size_t first, std::size_t count, const Visit& visit) const;
  template <bool HasSets>
  void walk_together(std::size_t first_tree, std::size_t trees, const double* slots, std::uint32_t* at) const;
  void read_row(const Table& table, std::size_t row, double* slots) const;

  std::span<const Tree> trees_;
  std::size_t outputs_;
  Inputs inputs_;
  std::vector<Root> roots_;
  std::vector<Step> steps_;
  bool has_sets_ = false;
};

}  // namespace boscage

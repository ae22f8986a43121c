// Trees laid out for one row at a time. Several trees are walked at once, without branches, so that their
// loads overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "predict/inputs.h"
#include "predict/steps.h"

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
  struct Slot {
    double value = 0;            // NaN for a category, so that it passes no threshold
    std::size_t bit = SIZE_MAX;  // a category's place in a set; past every set for a number
  };

  struct SetRange {
    std::uint32_t start, words;
  };

  struct Step {
    double threshold;  // in a leaf, its first value; in a category split, the bits of a SetRange
    std::uint32_t slot, left;
  };

  // Calls visit(row from 0, stepped tree, its leaf's step) in the order of rows and trees.
  template <class Visit>
  void walk(const Table& table, std::size_t first, std::size_t count, const Visit& visit) const;
  template <bool HasSets>
  void walk_together(std::size_t first_tree, std::size_t trees, const Slot* slots, std::uint32_t* at) const;
  static void set_number(Slot* slots, std::size_t input, double value);
  void read_row(const Table& table, std::size_t row, Slot* slots) const;

  std::size_t outputs_;
  Inputs inputs_;
  std::vector<std::uint8_t> is_split_by_sets_;  // by input
  std::vector<SteppedTree> trees_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> roots_;
  std::vector<int> heights_;  // the greatest of each set of trees that are walked together
  // An empty word, and then for each category split a word for missing values and its left set.
  std::vector<std::uint32_t> sets_ = {0};
};

}  // namespace boscage

#include "predict/row_walker.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "base/require.h"

namespace boscage {
namespace {

constexpr std::size_t kTogether = 32;
constexpr double kLowest = -std::numeric_limits<double>::infinity();

}  // namespace

RowWalker::RowWalker(const Forest& forest, std::span<const Tree> trees)
    : outputs_(forest.outputs()),
      inputs_(forest, trees),
      is_split_by_sets_(inputs_.size()),
      trees_(number_steps(trees)),
      steps_(step_count(trees_)) {
  for (std::size_t input = inputs_.columns().size(); input < inputs_.size(); ++input)
    is_split_by_sets_[input] = inputs_.other(input).is_split_by_sets() ? 1 : 0;
  for (const SteppedTree& stepped : trees_) {
    const Tree& tree = *stepped.tree;
    const std::uint32_t root = stepped.root;
    if (roots_.size() % kTogether == 0) heights_.push_back(0);
    heights_.back() = std::max(heights_.back(), stepped.height);
    roots_.push_back(root);
    for (std::uint32_t index = 0; index < tree.nodes.size(); ++index) {
      const Node& node = tree.nodes[index];
      Step& step = steps_[root + index];
      if (node.is_leaf()) {
        step = {*tree.leaf_values(node), static_cast<std::uint32_t>(2 * inputs_.size()), root + index};
        continue;
      }
      step = {node.threshold, 2 * inputs_.of(node.feature) + node.missing_left, root + node.child};
      if (node.set_words > 0) {
        require(sets_.size() <= INT32_MAX, "the model's category sets are too large");
        // No code comes near the last word, which is the place of values that are too large to be codes.
        const std::uint32_t words = std::min(node.set_words + 1U, UINT32_MAX / 32);
        step.threshold = std::bit_cast<double>(SetRange{static_cast<std::uint32_t>(sets_.size()), words});
        sets_.push_back(node.missing_left);
        sets_.insert(sets_.end(), &tree.sets[node.set_start], &tree.sets[node.set_start] + node.set_words);
      }
    }
  }
}

void RowWalker::set_number(Slot* slots, std::size_t input, double value) {
  slots[2 * input].value = value;
  slots[2 * input + 1].value = value > kLowest ? value : kLowest;
}

void RowWalker::read_row(const Table& table, std::size_t row, Slot* slots) const {
  const std::vector<std::uint32_t>& columns = inputs_.columns();
  std::size_t input = 0;
  if (table.layout == Table::Layout::dense) {
    for (; input < columns.size(); ++input) {
      set_number(slots, input, read_number(table.dense[columns[input]], row));
    }
  } else if (table.layout == Table::Layout::sparse_rows) {
    inputs_.for_each_entry(table.sparse, row, [&](std::uint32_t entry_input, std::int64_t at) {
      set_number(slots, entry_input, read_number(table.sparse.values, at));
    });
    input = columns.size();
  }
  double value = 0;
  for (; input < columns.size(); ++input) {
    table.read(columns[input], row, 1, &value);
    set_number(slots, input, value);
  }
  for (; input < inputs_.size(); ++input) {
    inputs_.other(input).read(table, row, 1, &value);
    if (is_split_by_sets_[input] != 0) {
      slots[2 * input] =
          slots[2 * input + 1] = {std::numeric_limits<double>::quiet_NaN(), category_place(value, 32)};
    } else {
      set_number(slots, input, value);
    }
  }
}

template <bool HasSets>
void RowWalker::walk_together(std::size_t first_tree, std::size_t trees, const Slot* slots,
                              std::uint32_t* at) const {
  const Step* const steps = steps_.data();
  const std::uint32_t* const sets = sets_.data();
  int height = heights_[first_tree / kTogether];
  std::copy_n(&roots_[first_tree], trees, at);
  // Children come after their parents, so the sum stands still only when every walk has ended.
  for (std::uint64_t sum = 0, before = 1; height > 0 && sum != before; --height) {
    before = std::exchange(sum, 0);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < trees; ++i) {
      const Step& step = steps[at[i]];
      const Slot& slot = slots[step.slot];
      std::uint32_t left = slot.value <= step.threshold;
      if constexpr (HasSets) {
        const auto set = std::bit_cast<SetRange>(step.threshold);
        const std::size_t word = slot.bit / 32;
        left |= sets[(set.start + word) & -static_cast<std::size_t>(word < set.words)] >> slot.bit % 32 & 1;
      }
      at[i] = step.left + 1 - left;
      sum += at[i];
    }
  }
}

template <class Visit>
void RowWalker::walk(const Table& table, std::size_t first, std::size_t count, const Visit& visit) const {
  std::vector<Slot> slots(2 * inputs_.size() + 1);
  slots.back().value = kLowest;
  const bool is_sparse = table.layout == Table::Layout::sparse_rows;
  const auto clear = [&](std::uint32_t input, std::int64_t /*at*/ = 0) {
    set_number(slots.data(), input, table.sparse.absent);
  };
  if (is_sparse) {
    for (std::uint32_t input = 0; input < inputs_.columns().size(); ++input) clear(input);
  }
  for (std::size_t row = 0; row < count; ++row) {
    read_row(table, first + row, slots.data());
    for (std::size_t tree = 0; tree < trees_.size(); tree += kTogether) {
      std::uint32_t leaves[kTogether];
      const std::size_t trees = std::min(kTogether, trees_.size() - tree);
      sets_.size() > 1 ? walk_together<true>(tree, trees, slots.data(), leaves)
                       : walk_together<false>(tree, trees, slots.data(), leaves);
      for (std::size_t i = 0; i < trees; ++i) visit(row, trees_[tree + i], leaves[i]);
    }
    if (is_sparse) inputs_.for_each_entry(table.sparse, first + row, clear);
  }
}

void RowWalker::add(const Table& table, std::size_t first, std::size_t count, double* scores) const {
  walk(table, first, count, [&](std::size_t row, const SteppedTree& tree, std::uint32_t leaf) {
    if (tree.width == 1) {
      scores[row * outputs_ + tree.output] += steps_[leaf].threshold;
    } else {
      tree.add_leaf(leaf, scores + row * outputs_);
    }
  });
}

void RowWalker::find_leaves(const Table& table, std::size_t first, std::size_t count,
                            std::int32_t* nodes) const {
  walk(table, first, count, [&](std::size_t /*row*/, const SteppedTree& tree, std::uint32_t leaf) {
    *nodes++ = static_cast<std::int32_t>(leaf - tree.root);
  });
}

}  // namespace boscage

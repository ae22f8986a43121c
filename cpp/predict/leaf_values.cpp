#include "predict/leaf_values.h"

#include <algorithm>

#include "base/team.h"

namespace boscage {
namespace {

constexpr std::size_t kGroupValues = 8192;  // in a slice; those that rows often reach fit a first-level cache
constexpr std::size_t kMostFetchedValues = 1 << 16;  // as many as a second-level cache holds

// Writes the values of these leaves, a slice of outputs at a time.
void write_slices(const Tree& tree, std::span<const std::int32_t> leaves, double* out) {
  const std::size_t width = tree.width;
  for (std::size_t first = 0; first < width; first += kSliceValues) {
    const std::size_t span = std::min<std::size_t>(width - first, kSliceValues);
    for (std::size_t k = 0; k < span; ++k) {
      for (std::size_t code = 0; code < leaves.size(); ++code)
        out[code * span + k] = tree.values[leaves[code] * width + first + k];
    }
    out += leaves.size() * span;
  }
}

// Only the order of the trees of one output matters, so a run of scalar trees is sorted by output.
void sort_by_output(std::span<CodedTree> trees) {
  for (auto run = trees.begin(); run != trees.end();) {
    const auto end =
        std::find_if(run, trees.end(), [](const CodedTree& tree) { return tree.source->width > 1; });
    std::ranges::stable_sort(run, end, {}, [](const CodedTree& tree) { return tree.source->output; });
    run = end == trees.end() ? end : end + 1;
  }
}

}  // namespace

// The values are in the order of the groups, so that each group can fetch those of the next as one run.
LeafValues::LeafValues(std::span<CodedTree> trees) {
  sort_by_output(trees);
  group(trees);
  std::size_t end = 0;
  TreeGroup* previous = nullptr;
  for (TreeGroup& group : groups_) {
    const std::size_t start = end;
    for (CodedTree& tree : trees.subspan(group.first_tree, group.trees)) {
      tree.packed.first_value = end;
      end += kSliceValues * divide_up(tree.leaves.size() * group.width, kSliceValues);  // whole cache lines
    }
    if (previous != nullptr && end - start <= kMostFetchedValues) {
      previous->first_fetched = start;
      previous->fetched = end - start;
    }
    previous = &group;
  }
  values_ = Buffer<double>(end + kSpareValues);
  for (const CodedTree& tree : trees)
    write_slices(*tree.source, tree.leaves, &values_[tree.packed.first_value]);
}

void LeafValues::group(std::span<const CodedTree> trees) {
  std::size_t values = 0;
  for (const CodedTree& coded : trees) {
    const Tree& tree = *coded.source;
    const TreeGroup* last = groups_.empty() ? nullptr : &groups_.back();
    if (last == nullptr || last->output != tree.output || last->width != tree.width ||
        last->trees == kMaxGroupTrees || (last->trees >= 4 && values >= kGroupValues)) {
      groups_.push_back({static_cast<std::size_t>(&coded - trees.data()), 0, tree.output, tree.width, 0});
      values = 0;
    }
    values += (tree.nodes.size() + 1) / 2 * std::min(tree.width, kSliceValues);
    ++groups_.back().trees;
    groups_.back().code_bits = std::max(groups_.back().code_bits, coded.packed.code_bits);
  }
}

void LeafValues::add(TreeBlock block) const {
  block.values = values_.data();
  const auto add_group = BOSCAGE_KERNEL(add_tree_group);
  for (const TreeGroup& group : groups_) add_group(block, group);
}

}  // namespace boscage

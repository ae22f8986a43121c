#include "predict/packed_trees.h"

#include <algorithm>

namespace boscage {
namespace {

constexpr std::size_t kMaxConditions = 1 << 16;
constexpr std::size_t kMaskCost = 8;  // rough processor cycles for a block

template <class T>
std::size_t append(std::vector<T>& all, const std::vector<T>& items) {
  all.insert(all.end(), items.begin(), items.end());
  return all.size() - items.size();
}

}  // namespace

PackedTrees::PackedTrees(const Forest& forest, std::span<const Tree>& trees, const LeafUnits& units)
    : outputs_(forest.outputs()) {
  ConditionList list;
  std::vector<CodedTree> coded;
  while (coded.size() < std::min(trees.size(), LeafCounts::kMostTrees) && list.size() < kMaxConditions)
    coded.push_back(code_tree(trees[coded.size()], list));
  mask_builder_.emplace(Inputs(forest, trees.first(coded.size())), list);
  trees = trees.subspan(coded.size());
  counts_ = LeafCounts(coded, units);
  values_ = LeafValues(std::span(coded).subspan(counts_.trees()));
  block_cost_ = mask_builder_->mask_count() * kMaskCost;
  for (const CodedTree& tree : coded) {
    PackedTree& packed = trees_.emplace_back(tree.packed);
    packed.first_condition = append(conditions_[0], tree.conditions);
    packed.first_cut = append(cuts_, tree.cuts);
    packed.first_twig = append(twig_numbers_, tree.twig_numbers);
    most_cuts_ = std::max(most_cuts_, tree.cuts.size());
    block_cost_ += tree.cost();
  }
  conditions_[1] = conditions_[0];
  for (const bool any_missing : {false, true}) {
    for (std::uint32_t& condition : conditions_[any_missing ? 1 : 0]) {
      condition = mask_builder_->place(condition, any_missing) * kMaskBytes;
    }
  }
}

void PackedTrees::add(const Table& table, std::size_t first, std::size_t count, RowMask* scratch,
                      double* scores) const {
  const bool any_missing = mask_builder_->build(table, first, count, scratch);
  TreeBlock block{.trees = trees_.data(),
                  .conditions = conditions_[any_missing ? 1 : 0].data(),
                  .cuts = cuts_.data(),
                  .twig_numbers = twig_numbers_.data(),
                  .values = nullptr,
                  .masks = scratch,
                  .scratch = scratch + mask_builder_->mask_count(),
                  .scores = scores,
                  .rows = count,
                  .outputs = outputs_};
  // The counts come first, while the scores are still exact.
  counts_.add(block, block.scratch + most_cuts_ + 2);
  block.trees += counts_.trees();
  values_.add(block);
}

}  // namespace boscage

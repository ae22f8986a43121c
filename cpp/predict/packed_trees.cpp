#include "predict/packed_trees.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace boscage {
namespace {

constexpr std::size_t kMaxQuestions = 1 << 16;
constexpr std::size_t kGroupValues = 4096;  // as many as a first-level cache holds

// Rough processor cycles for a block.
constexpr std::size_t kMaskCost = 8;
constexpr std::size_t kCompleteSplitCost = 5;
constexpr std::size_t kRaggedSplitCost = 14;
constexpr std::size_t kTreeCost = 150;

}  // namespace

struct PackedTrees::Outline {
  const Tree& tree;
  std::vector<std::uint32_t> questions;
  std::vector<int> depths;
  std::vector<std::uint32_t> level_questions;  // of the first split on each level
  bool symmetric = true;

  Outline(const Tree& source, QuestionList& list)
      : tree(source), questions(tree.nodes.size(), kNever), depths(tree.nodes.size()) {
    for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
      const Node& node = tree.nodes[index];
      if (node.is_leaf()) continue;
      questions[index] = list.number(tree, node) + 1;
      depths[node.child] = depths[node.child + 1] = depths[index] + 1;
      if (depths[index] == height()) level_questions.push_back(questions[index]);
      symmetric &= level_questions[depths[index]] == questions[index];
    }
  }

  int height() const { return static_cast<int>(level_questions.size()); }

  TreeShape cheapest_shape() const {
    if (height() > kMaxCodeBits) return TreeShape::ragged;
    const std::size_t paths = std::size_t{1} << height();
    const std::size_t leaves = tree.nodes.size() / 2 + 1;
    if (symmetric && paths <= 16 * leaves) return TreeShape::symmetric;
    return paths * kCompleteSplitCost <= leaves * kRaggedSplitCost ? TreeShape::complete : TreeShape::ragged;
  }
};

PackedTrees::PackedTrees(const Forest& forest, std::span<const Tree>& trees) : outputs_(forest.outputs()) {
  QuestionList list;
  std::vector<PackedTree> packed;
  while (packed.size() < trees.size() && list.questions().size() < kMaxQuestions) {
    packed.push_back(pack(trees[packed.size()], list));
  }
  const std::span<const Tree> taken = trees.first(packed.size());
  trees = trees.subspan(packed.size());
  group(taken, packed);
  answerer_.emplace(Inputs(forest, taken), list);
  questions_[1] = questions_[0];
  for (const bool any_missing : {false, true}) {
    for (std::uint32_t& question : questions_[any_missing ? 1 : 0]) {
      if (question != kNever) question = answerer_->place(question - 1, any_missing);
    }
  }
}

PackedTree PackedTrees::pack(const Tree& tree, QuestionList& list) {
  const Outline outline(tree, list);
  const std::size_t splits = tree.nodes.size() / 2;
  const TreeShape shape = outline.cheapest_shape();
  const int code_bits =
      shape == TreeShape::ragged ? static_cast<int>(std::bit_width(splits)) : outline.height();
  const PackedTree packed{shape, code_bits, splits, questions_[0].size(), cuts_.size(), values_.size()};
  shape == TreeShape::ragged ? pack_ragged(outline, packed) : pack_paths(outline, packed);
  return packed;
}

void PackedTrees::pack_paths(const Outline& outline, const PackedTree& packed) {
  const Tree& tree = outline.tree;
  const std::size_t paths = std::size_t{1} << packed.code_bits;
  std::vector<std::uint32_t>& questions = questions_[0];
  if (packed.shape == TreeShape::symmetric) {
    questions.insert(questions.end(), outline.level_questions.rbegin(), outline.level_questions.rend());
  } else {
    questions.resize(questions.size() + paths - 1, kNever);
  }
  values_.resize(values_.size() + paths * tree.width);
  struct Place {
    std::size_t first_code = 0, preorder = 0;
  };
  std::vector<Place> places(tree.nodes.size());
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const Node& node = tree.nodes[index];
    const auto [first_code, preorder] = places[index];
    const std::size_t codes = paths >> outline.depths[index];
    if (node.is_leaf()) {
      for (std::size_t code = first_code; code < first_code + codes; ++code) {
        std::copy_n(tree.leaf_values(node), tree.width, &values_[packed.first_value + code * tree.width]);
      }
      continue;
    }
    if (packed.shape == TreeShape::complete)
      questions[packed.first_question + preorder] = outline.questions[index];
    places[node.child] = {first_code, preorder + 1};
    places[node.child + 1] = {first_code + codes / 2, preorder + codes / 2};
  }
}

void PackedTrees::pack_ragged(const Outline& outline, const PackedTree& packed) {
  const Tree& tree = outline.tree;
  std::vector<std::uint16_t> leaves(tree.nodes.size(), 1);
  for (std::size_t index = tree.nodes.size(); index-- > 0;) {
    const Node& node = tree.nodes[index];
    if (!node.is_leaf()) leaves[index] = leaves[node.child] + leaves[node.child + 1];
  }
  values_.resize(values_.size() + tree.values.size());
  std::vector<std::uint16_t> first_leaves(tree.nodes.size());
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const Node& node = tree.nodes[index];
    const std::uint16_t low = first_leaves[index];
    if (node.is_leaf()) {
      std::copy_n(tree.leaf_values(node), tree.width,
                  &values_[packed.first_value + std::size_t{low} * tree.width]);
      continue;
    }
    first_leaves[node.child] = low;
    first_leaves[node.child + 1] = low + leaves[node.child];
    cuts_.push_back({low, first_leaves[node.child + 1], static_cast<std::uint16_t>(low + leaves[index])});
    questions_[0].push_back(outline.questions[index]);
  }
  most_cuts_ = std::max(most_cuts_, packed.splits);
}

// Only the order of the trees of one output matters, so a run of scalar trees is sorted by output.
void PackedTrees::group(std::span<const Tree> trees, const std::vector<PackedTree>& packed) {
  std::vector<std::size_t> order(trees.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto run = order.begin(); run != order.end();) {
    const auto end =
        std::find_if(run, order.end(), [&](std::size_t index) { return trees[index].width > 1; });
    std::stable_sort(run, end,
                     [&](std::size_t a, std::size_t b) { return trees[a].output < trees[b].output; });
    run = end == order.end() ? end : end + 1;
  }
  std::size_t values = 0;
  for (const std::size_t index : order) {
    const Tree& tree = trees[index];
    const TreeGroup* last = groups_.empty() ? nullptr : &groups_.back();
    if (last == nullptr || last->output != tree.output || last->width != tree.width ||
        last->trees == kMaxGroupTrees || (last->trees >= 4 && values >= kGroupValues)) {
      groups_.push_back({trees_.size(), 0, tree.output, tree.width, 0});
      values = 0;
    }
    trees_.push_back(packed[index]);
    values += tree.values.size();
    ++groups_.back().trees;
    groups_.back().code_bits = std::max(groups_.back().code_bits, packed[index].code_bits);
  }
}

std::size_t PackedTrees::block_cost() const {
  return answerer_->mask_count() * kMaskCost + (questions_[0].size() - cuts_.size()) * kCompleteSplitCost +
         cuts_.size() * kRaggedSplitCost + trees_.size() * kTreeCost;
}

void PackedTrees::add(const Table& table, std::size_t first, std::size_t count, RowMask* scratch,
                      double* scores) const {
  const bool any_missing = answerer_->answer(table, first, count, scratch);
  const TreeBlock block{.trees = trees_.data(),
                        .questions = questions_[any_missing ? 1 : 0].data(),
                        .cuts = cuts_.data(),
                        .values = values_.data(),
                        .answers = scratch,
                        .scratch = scratch + answerer_->mask_count(),
                        .scores = scores,
                        .rows = count,
                        .outputs = outputs_};
  const auto add_group = BOSCAGE_KERNEL(add_tree_group);
  for (const TreeGroup& group : groups_) add_group(block, group);
}

}  // namespace boscage

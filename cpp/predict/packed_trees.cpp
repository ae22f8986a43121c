#include "predict/packed_trees.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/team.h"

namespace boscage {
namespace {

constexpr std::size_t kMaxConditions = 1 << 16;
constexpr std::size_t kGroupValues = 8192;  // in a slice; those that rows often reach fit a first-level cache
constexpr std::size_t kMostFetchedValues = 1 << 16;  // as many as a second-level cache holds

// Rough processor cycles for a block.
constexpr std::size_t kMaskCost = 8;
constexpr std::size_t kTwigSplitCost = 5;
constexpr std::size_t kCutCost = 13;
constexpr std::size_t kTreeCost = 150;
constexpr std::size_t kWideCodeCost = 700;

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

}  // namespace

// What packing needs to know of each node.
struct PackedTrees::Outline {
  const Tree& tree;
  std::vector<int> splits;                // the nodes that are not leaves, parents first
  std::vector<std::uint32_t> conditions;  // kNever in a leaf
  std::vector<int> heights;
  std::vector<std::uint32_t> levels;  // the condition of each level; empty unless the tree is symmetric

  Outline(const Tree& source, ConditionList& list)
      : tree(source),
        splits(tree.nodes.size()),
        conditions(tree.nodes.size(), kNever),
        heights(tree.nodes.size()) {
    std::size_t count = 0;
    for (int index = 0; index < std::ssize(tree.nodes); ++index) {
      splits[count] = index;
      count += tree.nodes[index].is_leaf() ? 0 : 1;
    }
    splits.resize(count);
    std::vector<std::size_t> depths(tree.nodes.size());
    bool symmetric = true;
    for (const int index : splits) {
      const Node& node = tree.nodes[index];
      const std::size_t depth = depths[index];
      depths[node.child] = depths[node.child + 1] = depth + 1;
      const ConditionList::Condition condition(tree, node);
      if (depth == levels.size()) levels.push_back(list.number(condition));
      symmetric = symmetric && list[levels[depth]] == condition;
      conditions[index] = symmetric ? levels[depth] : list.number(condition);
    }
    // A chain is symmetric too, but has far fewer leaves than paths.
    const bool is_bushy =
        levels.size() <= kMaxCodeBits && std::size_t{1} << levels.size() <= 16 * (count + 1);
    if (!symmetric || !is_bushy) levels.clear();
    for (std::size_t at = count; at-- > 0;) {
      const int index = splits[at];
      const int child = tree.nodes[index].child;
      heights[index] = 1 + std::max(heights[child], heights[child + 1]);
    }
  }

  // Higher twigs need fewer cuts, but more padding and longer codes.
  int cheapest_twig_height() const {
    constexpr int kTall = kMaxTwigHeight + 1;
    std::size_t links[kTall + 1][kTall + 1] = {};  // by the heights of parent and child
    ++links[kTall][std::min(heights[0], kTall)];
    for (const int index : splits) {
      const int child = tree.nodes[index].child;
      for (const int side : {0, 1})
        ++links[std::min(heights[index], kTall)][std::min(heights[child + side], kTall)];
    }
    std::pair<std::size_t, int> best{SIZE_MAX, 0};
    for (int limit = 0; limit <= std::min(heights[0], kMaxTwigHeight); ++limit) {
      std::size_t twigs = 0;
      std::size_t cost = 0;
      for (int parent = limit + 1; parent <= kTall; ++parent) {
        for (int height = 0; height <= limit; ++height) {
          twigs += links[parent][height];
          cost += links[parent][height] * (kCutCost + (height > 0 ? kTwigSplitCost << height : 0));
        }
      }
      const std::size_t codes = twigs << limit;
      cost += codes * tree.width / 2 + (codes > 256 ? kWideCodeCost : 0);
      if (codes <= std::size_t{1} << kMaxCodeBits) best = std::min(best, {cost, limit});
    }
    return best.second;
  }
};

PackedTrees::PackedTrees(const Forest& forest, std::span<const Tree>& trees) : outputs_(forest.outputs()) {
  ConditionList list;
  std::vector<CodedTree> coded;
  while (coded.size() < trees.size() && list.size() < kMaxConditions)
    coded.push_back(pack(trees[coded.size()], list));
  const std::span<const Tree> taken = trees.first(coded.size());
  trees = trees.subspan(coded.size());
  sort_by_output(coded);
  group(coded);
  pack_values(coded);
  mask_builder_.emplace(Inputs(forest, taken), list);
  conditions_[1] = conditions_[0];
  for (const bool any_missing : {false, true}) {
    for (std::uint32_t& condition : conditions_[any_missing ? 1 : 0]) {
      condition = mask_builder_->place(condition, any_missing) * kMaskBytes;
    }
  }
}

PackedTrees::CodedTree PackedTrees::pack(const Tree& tree, ConditionList& list) {
  const Outline outline(tree, list);
  const std::vector<int>& heights = outline.heights;
  std::vector<std::uint32_t>& conditions = conditions_[0];
  PackedTree packed{.symmetric = !outline.levels.empty(),
                    .first_condition = conditions.size(),
                    .first_cut = cuts_.size(),
                    .first_twig = twig_numbers_.size()};
  packed.path_bits = packed.symmetric ? heights[0] : outline.cheapest_twig_height();
  conditions.insert(conditions.end(), outline.levels.rbegin(), outline.levels.rend());
  conditions.resize(packed.first_condition + 8 * divide_up(outline.levels.size(), 8), kNever);

  std::vector<std::uint16_t> twigs_below(heights.size(), 1);
  for (std::size_t at = outline.splits.size(); at-- > 0;) {
    const int index = outline.splits[at];
    const int child = tree.nodes[index].child;
    if (heights[index] > packed.path_bits) twigs_below[index] = twigs_below[child] + twigs_below[child + 1];
  }
  packed.cuts = twigs_below[0] - 1;
  packed.code_bits = packed.path_bits + static_cast<int>(std::bit_width(packed.cuts));
  most_cuts_ = std::max<std::size_t>(most_cuts_, packed.cuts);
  packed.codes = twigs_below[0] << packed.path_bits;
  CodedTree coded{&tree, packed, std::vector<std::int32_t>(packed.codes)};

  // The crown is visited level by level, so that successive cuts seldom wait for each other.
  std::vector<std::pair<int, std::uint16_t>> places = {{0, 0}};  // a node and its first twig
  places.reserve(2 * packed.cuts + 1);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const auto [index, low] = places[at];
    if (heights[index] <= packed.path_bits) continue;
    const int child = tree.nodes[index].child;
    const auto middle = static_cast<std::uint16_t>(low + twigs_below[child]);
    cuts_.push_back({low, middle, static_cast<std::uint16_t>(low + twigs_below[index])});
    conditions.push_back(outline.conditions[index]);
    places.emplace_back(child, low);
    places.emplace_back(child + 1, middle);
  }
  for (int height = 0; height <= packed.path_bits; ++height) {
    for (const auto& [index, number] : places) {
      if (heights[index] != height) continue;
      const std::size_t condition = conditions.size();
      if (height > 0 && !packed.symmetric) {
        ++coded.packed.twigs[height - 1];
        twig_numbers_.push_back(number);
        conditions.resize(condition + (1 << height) - 1, kNever);
      }
      pack_twig(outline, coded, index, height, std::size_t{number} << packed.path_bits, condition);
    }
  }
  return coded;
}

void PackedTrees::pack_twig(const Outline& outline, CodedTree& coded, int index, int height,
                            std::size_t first_code, std::size_t condition) {
  const Node& node = outline.tree.nodes[index];
  const std::size_t codes = std::size_t{1} << height;
  if (node.is_leaf()) {
    std::fill_n(&coded.leaves[first_code], codes, node.child);
    return;
  }
  if (!coded.packed.symmetric) conditions_[0][condition] = outline.conditions[index];
  pack_twig(outline, coded, node.child, height - 1, first_code, condition + 1);
  pack_twig(outline, coded, node.child + 1, height - 1, first_code + codes / 2, condition + codes / 2);
}

// Only the order of the trees of one output matters, so a run of scalar trees is sorted by output.
void PackedTrees::sort_by_output(std::vector<CodedTree>& trees) {
  for (auto run = trees.begin(); run != trees.end();) {
    const auto end =
        std::find_if(run, trees.end(), [](const CodedTree& tree) { return tree.source->width > 1; });
    std::ranges::stable_sort(run, end, {}, [](const CodedTree& tree) { return tree.source->output; });
    run = end == trees.end() ? end : end + 1;
  }
}

void PackedTrees::group(std::span<const CodedTree> trees) {
  std::size_t values = 0;
  for (const CodedTree& coded : trees) {
    const Tree& tree = *coded.source;
    const TreeGroup* last = groups_.empty() ? nullptr : &groups_.back();
    if (last == nullptr || last->output != tree.output || last->width != tree.width ||
        last->trees == kMaxGroupTrees || (last->trees >= 4 && values >= kGroupValues)) {
      groups_.push_back({trees_.size(), 0, tree.output, tree.width, 0});
      values = 0;
    }
    trees_.push_back(coded.packed);
    values += (tree.nodes.size() + 1) / 2 * std::min(tree.width, kSliceValues);
    ++groups_.back().trees;
    groups_.back().code_bits = std::max(groups_.back().code_bits, coded.packed.code_bits);
  }
}

// The values are in the order of the groups, so that each group can fetch those of the next as one run.
void PackedTrees::pack_values(std::span<const CodedTree> trees) {
  std::size_t end = 0;
  TreeGroup* previous = nullptr;
  for (TreeGroup& group : groups_) {
    const std::size_t start = end;
    for (PackedTree& tree : std::span(trees_).subspan(group.first_tree, group.trees)) {
      tree.first_value = end;
      end +=
          kSliceValues * divide_up(std::size_t{tree.codes} * group.width, kSliceValues);  // whole cache lines
    }
    if (previous != nullptr && end - start <= kMostFetchedValues) {
      previous->first_fetched = start;
      previous->fetched = end - start;
    }
    previous = &group;
  }
  values_ = Buffer<double>(end + kSpareValues);
  for (std::size_t index = 0; index < trees.size(); ++index)
    write_slices(*trees[index].source, trees[index].leaves, &values_[trees_[index].first_value]);
}

std::size_t PackedTrees::block_cost() const {
  return mask_builder_->mask_count() * kMaskCost + (conditions_[0].size() - cuts_.size()) * kTwigSplitCost +
         cuts_.size() * kCutCost + trees_.size() * kTreeCost;
}

void PackedTrees::add(const Table& table, std::size_t first, std::size_t count, RowMask* scratch,
                      double* scores) const {
  const bool any_missing = mask_builder_->build(table, first, count, scratch);
  const TreeBlock block{.trees = trees_.data(),
                        .conditions = conditions_[any_missing ? 1 : 0].data(),
                        .cuts = cuts_.data(),
                        .twig_numbers = twig_numbers_.data(),
                        .values = values_.data(),
                        .masks = scratch,
                        .scratch = scratch + mask_builder_->mask_count(),
                        .scores = scores,
                        .rows = count,
                        .outputs = outputs_};
  const auto add_group = BOSCAGE_KERNEL(add_tree_group);
  for (const TreeGroup& group : groups_) add_group(block, group);
}

}  // namespace boscage

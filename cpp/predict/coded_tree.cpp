#include "predict/coded_tree.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/team.h"

namespace boscage {
namespace {

// Rough processor cycles for a block.
constexpr std::size_t kTwigSplitCost = 5;
constexpr std::size_t kCutCost = 20;
constexpr std::size_t kTreeCost = 150;
constexpr std::size_t kWideCodeCost = 700;

// What packing needs to know of each node.
struct Outline {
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

void pack_twig(const Outline& outline, CodedTree& coded, int index, int height, std::size_t first_code,
               std::size_t condition) {
  const Node& node = outline.tree.nodes[index];
  const std::size_t codes = std::size_t{1} << height;
  if (node.is_leaf()) {
    std::fill_n(&coded.leaves[first_code], codes, node.child);
    return;
  }
  if (!coded.packed.symmetric) coded.conditions[condition] = outline.conditions[index];
  pack_twig(outline, coded, node.child, height - 1, first_code, condition + 1);
  pack_twig(outline, coded, node.child + 1, height - 1, first_code + codes / 2, condition + codes / 2);
}

}  // namespace

CodedTree code_tree(const Tree& tree, ConditionList& list) {
  const Outline outline(tree, list);
  const std::vector<int>& heights = outline.heights;
  CodedTree coded{&tree, {.symmetric = !outline.levels.empty()}};
  PackedTree& packed = coded.packed;
  std::vector<std::uint32_t>& conditions = coded.conditions;
  packed.path_bits = packed.symmetric ? heights[0] : outline.cheapest_twig_height();
  conditions.insert(conditions.end(), outline.levels.rbegin(), outline.levels.rend());
  conditions.resize(8 * divide_up(outline.levels.size(), 8), kNever);

  std::vector<std::uint16_t> twigs_below(heights.size(), 1);
  for (std::size_t at = outline.splits.size(); at-- > 0;) {
    const int index = outline.splits[at];
    const int child = tree.nodes[index].child;
    if (heights[index] > packed.path_bits) twigs_below[index] = twigs_below[child] + twigs_below[child + 1];
  }
  packed.cuts = twigs_below[0] - 1;
  packed.code_bits = packed.path_bits + static_cast<int>(std::bit_width(packed.cuts));
  packed.codes = twigs_below[0] << packed.path_bits;
  coded.leaves.resize(packed.codes);

  // The crown is visited level by level, so that successive cuts seldom wait for each other.
  std::vector<std::pair<int, std::uint16_t>> places = {{0, 0}};  // a node and its first twig
  places.reserve(2 * packed.cuts + 1);
  for (std::size_t at = 0; at < places.size(); ++at) {
    const auto [index, low] = places[at];
    if (heights[index] <= packed.path_bits) continue;
    const int child = tree.nodes[index].child;
    const auto middle = static_cast<std::uint16_t>(low + twigs_below[child]);
    coded.cuts.push_back({low, middle, static_cast<std::uint16_t>(low + twigs_below[index])});
    conditions.push_back(outline.conditions[index]);
    places.emplace_back(child, low);
    places.emplace_back(child + 1, middle);
  }
  for (int height = 0; height <= packed.path_bits; ++height) {
    for (const auto& [index, number] : places) {
      if (heights[index] != height) continue;
      const std::size_t condition = conditions.size();
      if (height > 0 && !packed.symmetric) {
        ++packed.twigs[height - 1];
        coded.twig_numbers.push_back(number);
        conditions.resize(condition + (1 << height) - 1, kNever);
      }
      pack_twig(outline, coded, index, height, std::size_t{number} << packed.path_bits, condition);
    }
  }
  return coded;
}

std::size_t CodedTree::cost() const {
  return (conditions.size() - cuts.size()) * kTwigSplitCost + cuts.size() * kCutCost + kTreeCost;
}

}  // namespace boscage

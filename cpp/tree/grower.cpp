#include "tree/grower.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>
#include <utility>

#include "tree/feature_choice.h"

namespace boscage {
namespace {

struct ExpandNode {
  GradientSum total;
  double value;
  Bounds bounds;
  RandomKey key;  // follows the path from the root, so that draws do not depend on the order of growth
  std::int32_t depth;
  FeatureChoice::OpenSets sets;
  Split split{};
  std::int32_t left_child = 0;  // 0 until the engine has split it
  bool is_taken = false;        // whether that split is part of the tree
  // For best-first growth: the least gain on the way here, and the node's turn among those in the tree.
  double least_gain = HUGE_VAL;
  std::int32_t turn = 0;
};

class Grower {
 public:
  Grower(Team& team, SplitEngine& engine, const SplitRule& rule, RandomKey key, std::size_t empty_columns)
      : team_(team),
        engine_(engine),
        rule_(rule),
        settings_(rule.settings()),
        choice_(settings_, rule.features(), engine.usable_features(), empty_columns, key[0]),
        key_(key[1]),
        is_best_first_(settings_.max_leaf_nodes != TreeSettings::kNoLimit && !settings_.symmetric) {}

  GrownTree grow() {
    const GradientSum total = engine_.start_tree(team_, rule_, choice_.tree_features());
    nodes_.reserve(128);
    nodes_.push_back({total, rule_.value(total, {}), {}, key_, 0, choice_.root_sets()});
    search_from(0);
    if (is_best_first_) frontier_ = queue_;
    while (!queue_.empty() && leaves_ < settings_.max_leaf_nodes) {
      const std::int32_t first_child = count();
      std::vector<Partition> partitions;
      const std::vector<std::int32_t> batch = next_batch();
      partitions.reserve(batch.size());
      for (const std::int32_t node : batch) partitions.push_back(expand(node));
      engine_.partition(team_, partitions);
      for (const Partition& partition : partitions) nodes_[partition.node].split = partition.split;
      search_from(first_child);
      if (is_best_first_) take_best();
    }
    return make_tree();
  }

 private:
  std::int32_t count() const { return static_cast<std::int32_t>(nodes_.size()); }
  std::int64_t rows(GradientSum sum) const { return rule_.quantizer().rows(sum); }

  auto by_gain() const {
    return [this](std::int32_t a, std::int32_t b) {
      return std::pair(nodes_[a].split.gain, nodes_[b].turn) <
             std::pair(nodes_[b].split.gain, nodes_[a].turn);
    };
  }

  // The order in which best-first growth will come to the nodes, as far as is known.
  auto by_prospect() const {
    return [this](std::int32_t a, std::int32_t b) {
      return std::tuple(nodes_[a].least_gain, nodes_[a].split.gain, b) <
             std::tuple(nodes_[b].least_gain, nodes_[b].split.gain, a);
    };
  }

  bool may_split(const ExpandNode& entry) const {
    // A best-first split is not counted until it is taken.
    const std::int32_t leaves = leaves_ + (is_best_first_ && entry.depth > 0 ? 1 : 0);
    return entry.depth < settings_.max_depth && leaves < settings_.max_leaf_nodes &&
           rows(entry.total) >= std::max(settings_.min_samples_split, 2 * rule_.min_leaf_rows());
  }

  void take(std::int32_t node) {
    nodes_[node].is_taken = true;
    ++leaves_;
  }

  // One node at a time would leave most threads idle, so best-first growth has the engine split several that
  // it will probably want. It then takes splits strictly by gain, until it comes to one that is not yet made.
  void take_best() {
    while (!frontier_.empty() && leaves_ < settings_.max_leaf_nodes && nodes_[frontier_[0]].left_child != 0) {
      const std::int32_t best = frontier_[0];
      std::ranges::pop_heap(frontier_, by_gain());
      frontier_.pop_back();
      take(best);
      for (const int side : {0, 1}) {
        const std::int32_t child = nodes_[best].left_child + side;
        if (nodes_[child].split.feature < 0) continue;
        nodes_[child].turn = 2 * leaves_ + side;
        frontier_.push_back(child);
        std::ranges::push_heap(frontier_, by_gain());
      }
    }
  }

  // Best-first splits the likeliest nodes, and a symmetric tree the whole level. Otherwise the order does not
  // matter, and taking the newest nodes first keeps few histograms alive.
  std::vector<std::int32_t> next_batch() {
    const std::ptrdiff_t room = settings_.max_leaf_nodes - leaves_;
    const std::ptrdiff_t wanted =
        settings_.symmetric ? std::ssize(queue_) : static_cast<std::ptrdiff_t>(engine_.batch_size(team_));
    std::ptrdiff_t size = std::min({wanted, std::ssize(queue_), room});
    if (is_best_first_) {
      // Splits that wait to be taken, and the children of these, will use much of the room.
      const std::ptrdiff_t waiting = (count() + 1) / 2 - leaves_;
      size = std::clamp<std::ptrdiff_t>((room - waiting / 2) / 2, 1, size);
      for (std::ptrdiff_t at = 0; at < size; ++at)
        std::pop_heap(queue_.begin(), queue_.end() - at, by_prospect());
    }
    std::vector<std::int32_t> batch(queue_.end() - size, queue_.end());
    queue_.resize(queue_.size() - size);
    return batch;
  }

  RandomKey level_key(std::int32_t depth) const { return key_[4 + depth]; }

  // The draws of a symmetric tree's last levels are known ahead, and often leave features out altogether.
  void narrow_for(std::int32_t depth) {
    constexpr std::int32_t kLevelsAhead = 4;
    if (settings_.max_depth - depth > kLevelsAhead || !settings_.interaction_cst.empty()) return;
    std::vector<std::int32_t> unused = choice_.tree_features();
    for (; depth < settings_.max_depth; ++depth) {
      const std::vector<std::uint8_t> allowed = choice_.allowed({}, level_key(depth)[3]);
      if (allowed.empty()) return;
      std::erase_if(unused, [&](std::int32_t feature) { return allowed[feature] != 0; });
    }
    if (unused.empty()) return;
    std::vector<std::int32_t> used;
    std::ranges::set_difference(choice_.tree_features(), unused, std::back_inserter(used));
    engine_.narrow(used);
  }

  void search_from(std::int32_t first) {
    std::vector<Search> searches;
    searches.reserve(count() - first);
    std::vector<std::vector<std::uint8_t>> allowed;
    allowed.reserve(count() - first);
    for (std::int32_t node = first; node < count(); ++node) {
      const ExpandNode& entry = nodes_[node];
      if (!may_split(entry)) continue;
      const RandomKey key = settings_.symmetric ? level_key(entry.depth) : entry.key;
      if (allowed.empty() || !settings_.symmetric) allowed.push_back(choice_.allowed(entry.sets, key[3]));
      const bool is_final = !settings_.symmetric && entry.depth + 1 == settings_.max_depth;
      searches.push_back({node, entry.total, entry.bounds, key[2], allowed.back(), {}, is_final});
    }
    if (searches.empty()) return;
    if (settings_.symmetric) narrow_for(nodes_[first].depth);
    engine_.search(team_, rule_, searches);
    double level_gain = 0;
    for (const Search& search : searches) level_gain += search.best.gain;
    for (const Search& search : searches) {
      const double gain = settings_.symmetric ? level_gain : search.best.gain;
      if (search.best.feature < 0 || rule_.real_gain(gain) < settings_.min_gain) continue;
      nodes_[search.node].split = search.best;
      nodes_[search.node].least_gain = std::min(nodes_[search.node].least_gain, gain);
      queue_.push_back(search.node);
      if (is_best_first_) std::ranges::push_heap(queue_, by_prospect());
    }
  }

  Partition expand(std::int32_t node) {
    nodes_[node].left_child = count();
    if (!is_best_first_) take(node);
    const ExpandNode parent = nodes_[node];
    const GradientSum sums[] = {parent.split.left, parent.total - parent.split.left};
    // A shared split can leave one side too few rows to estimate from; that side keeps the parent's value.
    const auto value = [&](int side, Bounds bounds) {
      return rows(sums[side]) < rule_.min_leaf_rows() ? std::clamp(parent.value, bounds.lower, bounds.upper)
                                                      : rule_.value(sums[side], bounds);
    };
    Bounds bounds[] = {parent.bounds, parent.bounds};
    if (const int direction = rule_.direction(parent.split.feature); direction != 0) {
      const double middle = (value(0, parent.bounds) + value(1, parent.bounds)) / 2;
      bounds[direction > 0 ? 0 : 1].upper = bounds[direction > 0 ? 1 : 0].lower = middle;
    }
    for (const int side : {0, 1}) {
      nodes_.push_back({sums[side], value(side, bounds[side]), bounds[side], parent.key[side],
                        parent.depth + 1, choice_.sets_after(parent.sets, parent.split.feature)});
      nodes_.back().least_gain = parent.least_gain;
    }
    const bool is_last = !may_split(nodes_[parent.left_child]) && !may_split(nodes_[parent.left_child + 1]);
    return {node, parent.left_child, parent.split, is_last};
  }

  // Numbering the nodes afresh makes the tree independent of the size of the batches.
  GrownTree make_tree() const {
    GrownTree grown{{}, std::vector<std::uint32_t>(nodes_.size())};
    Tree& tree = grown.tree;
    tree.nodes.resize(2 * leaves_ - 1);
    tree.values.reserve(leaves_);
    std::vector<std::int32_t> order{0};
    for (std::size_t at = 0; at < order.size(); ++at) {
      const ExpandNode& entry = nodes_[order[at]];
      Node& node = tree.nodes[at];
      node.cover = static_cast<double>(rows(entry.total));
      if (!entry.is_taken) {
        node.child = static_cast<std::int32_t>(tree.values.size());
        grown.leaf_of_node[order[at]] = node.child;
        tree.values.push_back(rule_.real_value(entry.value));
        continue;
      }
      const Split& split = entry.split;
      node.feature = split.feature;
      node.child = static_cast<std::int32_t>(order.size());
      node.threshold = split.threshold;
      node.gain = rule_.real_gain(split.gain);
      node.missing_left = split.missing_left ? 1 : 0;
      if (split.is_category) {
        node.set_start = static_cast<std::int32_t>(tree.sets.size());
        // Only a feature that lists its levels has many.
        node.set_words = rule_.features()[split.feature].keys.size() < 64 ? 2 : std::ssize(split.left_set);
        tree.sets.insert(tree.sets.end(), split.left_set.begin(), split.left_set.begin() + node.set_words);
      }
      order.insert(order.end(), {entry.left_child, entry.left_child + 1});
    }
    // The rows below a split that was not taken belong to its node's leaf.
    for (std::int32_t index = 0; index < count(); ++index) {
      if (const ExpandNode& entry = nodes_[index]; entry.left_child != 0 && !entry.is_taken)
        std::fill_n(&grown.leaf_of_node[entry.left_child], 2, grown.leaf_of_node[index]);
    }
    return grown;
  }

  Team& team_;
  SplitEngine& engine_;
  const SplitRule& rule_;
  const TreeSettings& settings_;
  FeatureChoice choice_;
  RandomKey key_;
  bool is_best_first_;
  std::vector<ExpandNode> nodes_;
  std::int32_t leaves_ = 1;
  std::vector<std::int32_t> queue_;     // nodes that have a split for the engine to make
  std::vector<std::int32_t> frontier_;  // best-first: the tree's leaves that have a split
};

}  // namespace

GrownTree grow_tree(Team& team, SplitEngine& engine, const SplitRule& rule, RandomKey key,
                    std::size_t empty_columns) {
  return Grower(team, engine, rule, key, empty_columns).grow();
}

}  // namespace boscage

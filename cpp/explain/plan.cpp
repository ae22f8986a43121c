#include "explain/plan.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/require.h"
#include "base/team.h"

namespace boscage {
namespace {

// Enough work to outweigh reading the group's features, and little enough to share one row among threads.
constexpr std::size_t kGroupSplits = 8192;

// The place of `item` in `items`, to which it is added when its key is new.
template <class Places, class Item>
std::int32_t intern(Places& places, const typename Places::key_type& key, std::vector<Item>& items,
                    const Item& item) {
  const auto [place, is_new] = places.try_emplace(key, static_cast<std::int32_t>(items.size()));
  if (is_new) items.push_back(item);
  return place->second;
}

// Branches that no training row reached count as equally likely.
double cover_share(const Node& branch, const Node& sibling) {
  const double larger = std::max(branch.cover, sibling.cover);
  return larger == 0 ? 0.5 : branch.cover / larger / (branch.cover / larger + sibling.cover / larger);
}

void add_expectation(const Tree& tree, double* expected) {
  std::vector<double> reach(tree.nodes.size(), 1.0);
  for (std::size_t index = 0; index < tree.nodes.size(); ++index) {
    const Node& node = tree.nodes[index];
    if (node.is_leaf()) {
      for (std::int32_t k = 0; k < tree.width; ++k) expected[k] += reach[index] * tree.leaf_values(node)[k];
      continue;
    }
    const double share = cover_share(tree.nodes[node.child], tree.nodes[node.child + 1]);
    reach[node.child] = reach[index] * share;
    reach[node.child + 1] = reach[index] * (1 - share);
  }
}

// Follows a group's splits in order, and knows each player's last edge on the path to the current one.
class Path {
 public:
  // Moves to the end of `edge`, whose parent split is on the path.
  void move_to(std::int32_t edge) {
    for (; std::ssize(splits_) > edge / 2; splits_.pop_back()) {
      const PathSplit& split = splits_.back();
      last_edges_[split.player] = split.earlier_edge;
      if (split.earlier_edge == 0) players_.pop_back();
    }
    if (edge > 0) last_edges_[splits_.back().player] = edge;
  }

  void enter(const PathSplit& split) {
    splits_.push_back(split);
    if (split.player >= std::ssize(last_edges_)) last_edges_.resize(split.player + 1);
    if (split.earlier_edge == 0) players_.push_back(split.player);
  }

  std::int32_t last_edge(std::int32_t player) const {
    return player < std::ssize(last_edges_) ? last_edges_[player] : 0;
  }

  // The product of the shares of an edge and of its player's earlier ones.
  double prior(std::int32_t edge) const {
    if (edge == 0) return 1;
    const PathSplit& split = splits_[edge / 2 - 1];
    return split.prior * (edge % 2 == 0 ? split.share : 1 - split.share);
  }

  const std::vector<std::int32_t>& players() const { return players_; }

 private:
  std::vector<PathSplit> splits_;
  std::vector<std::int32_t> last_edges_;
  std::vector<std::int32_t> players_;
};

class GroupBuilder {
 public:
  GroupBuilder(const Forest& forest, Plan& plan) : forest_(forest), plan_(plan) {}

  void add(const Tree& tree) {
    const std::size_t first_split = group_.splits.size();
    std::size_t levels = 0;
    std::size_t players = 0;
    // No recursion: a tree may be as deep as it has leaves.
    std::vector<std::pair<std::int32_t, std::int32_t>> pending{{0, 0}};
    while (!pending.empty()) {
      const auto [node, edge] = pending.back();
      pending.pop_back();
      path_.move_to(edge);
      PathSplit split = describe(tree, node, edge);
      for (int branch = split.subtrees - 1; branch >= 0; --branch) {
        pending.emplace_back(tree.nodes[node].child + (branch ^ int{split.right_first}),
                             (edge | 1) + 1 + branch);
      }
      if (split.subtrees == 0) split.closes = edge / 2 - (pending.empty() ? 0 : pending.back().second / 2);
      path_.enter(split);
      group_.splits.push_back(split);
      levels = std::max<std::size_t>(levels, edge / 2 + 2);
      players = std::max(players, path_.players().size());
    }
    require((levels - 1) * players <= kMaxPathSize,
            "a tree is too deep for SHAP values: its depth times the number of different columns on one "
            "path is over the limit of 4,000,000");
    const Quadrature& rule = quadrature(players);
    group_.output = tree.output;
    group_.width = tree.width;
    group_.trees.push_back({&tree, first_split, group_.splits.size() - first_split, &rule});
    group_.levels = std::max(group_.levels, levels);
    group_.curve_count = std::max(group_.curve_count, levels * rule.points.size());
    if (group_.splits.size() >= kGroupSplits) finish();
  }

  void finish() {
    if (group_.trees.empty()) return;
    group_.splits.shrink_to_fit();
    plan_.groups.push_back(std::exchange(group_, {}));
    feature_places_.clear();
    player_places_.clear();
    feature_players_.clear();
  }

 private:
  PathSplit describe(const Tree& tree, std::int32_t index, std::int32_t edge) {
    const Node& node = tree.nodes[index];
    const bool right_first = tree.nodes[node.child].is_leaf();
    const Node& first = tree.nodes[node.child + int{right_first}];
    const Node& second = tree.nodes[node.child + int{!right_first}];
    const std::int32_t feature = intern(feature_places_, node.feature, group_.features, node.feature);
    if (feature == std::ssize(feature_players_)) {
      const Player columns = forest_.features()[node.feature].distinct_columns();
      feature_players_.push_back(intern(player_places_, columns, group_.players, columns));
    }
    const std::int32_t player = feature_players_[feature];
    return {.threshold = node.threshold,
            .share = cover_share(first, second),
            .prior = path_.prior(path_.last_edge(player)),
            .node = index,
            .feature = feature,
            .player = player,
            .edge = edge,
            .earlier_edge = path_.last_edge(player),
            .leaves = {first.child, second.child},
            .closes = 0,
            .subtrees = static_cast<std::uint8_t>(int{!first.is_leaf()} + int{!second.is_leaf()}),
            .right_first = right_first,
            .missing_left = node.missing_left != 0,
            .categorical = node.set_words > 0};
  }

  const Quadrature& quadrature(std::size_t players) {
    // Long rules are slow to derive, so there are only a few sizes of them.
    const std::size_t needed = divide_up(players, 2);
    const auto count = static_cast<int>(needed <= 32 ? needed : divide_up(needed, 16) * 16);
    return plan_.quadratures.try_emplace(count, count).first->second;
  }

  const Forest& forest_;
  Plan& plan_;
  PlanGroup group_;
  Path path_;
  std::unordered_map<std::int64_t, std::int32_t> feature_places_;
  std::map<Player, std::int32_t> player_places_;
  std::vector<std::int32_t> feature_players_;  // for each of the group's features
};

}  // namespace

Plan::Plan(const Forest& forest) : expected_values(forest.base_scores()) {
  std::map<std::pair<std::int32_t, std::int32_t>, GroupBuilder> builders;
  for (const Tree& tree : forest.trees()) {
    add_expectation(tree, expected_values.data() + tree.output);
    if (tree.nodes.size() == 1) continue;
    builders.try_emplace({tree.output, tree.width}, forest, *this).first->second.add(tree);
  }
  for (auto& [outputs, builder] : builders) builder.finish();
}

GroupPairs::GroupPairs(const PlanGroup& group) : partner_starts{0} {
  std::unordered_map<std::int64_t, std::int32_t> places;
  Path path;
  for (const PathSplit& split : group.splits) {
    path.move_to(split.edge);
    for (const std::int32_t other : path.players()) {
      if (other == split.player) continue;
      const std::array pair{std::min(other, split.player), std::max(other, split.player)};
      const std::int32_t place = intern(places, pair_key(pair[0], pair[1]), players, pair);
      partners.push_back({path.last_edge(other), static_cast<std::int32_t>(group.players.size()) + place});
    }
    partner_starts.push_back(partners.size());
    path.enter(split);
  }
}

void route_categories(const Tree& tree, std::int32_t node, const double* values, std::size_t rows,
                      std::int64_t* goes_left) {
  const Node split = tree.nodes[node];
  std::transform(values, values + rows, goes_left,
                 [&](double value) { return -int{tree.goes_left(split, value)}; });
}

}  // namespace boscage

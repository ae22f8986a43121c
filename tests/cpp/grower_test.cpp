#include "check.h"
#include "naive_engine.h"

using namespace boscage;
using namespace boscage::testing;

namespace {

const TreeProblem& problem() {
  static const TreeProblem kProblem(1500);
  return kProblem;
}

Tree grow(const TreeSettings& settings, std::size_t batch = 1) {
  Team team;
  NaiveEngine engine(problem(), batch);
  return grow_tree(team, engine, problem().rule(settings), RandomKey(3)).tree;
}

// Calls visit(node, the splits above it) for every node.
template <class Visit>
void walk(const Tree& tree, const Visit& visit, std::int32_t index = 0, std::vector<Node> path = {}) {
  const Node& node = tree.nodes[index];
  visit(node, path);
  if (node.is_leaf()) return;
  path.push_back(node);
  for (const int side : {0, 1}) walk(tree, visit, node.child + side, path);
}

std::pair<double, double> value_range(const Tree& tree, std::int32_t index) {
  std::pair range{HUGE_VAL, -HUGE_VAL};
  walk(
      tree,
      [&](const Node& node, const auto&) {
        if (node.is_leaf())
          range = {std::min(range.first, tree.values[node.child]),
                   std::max(range.second, tree.values[node.child])};
      },
      index);
  return range;
}

}  // namespace

TEST(a_leaf_holds_the_newton_step_of_its_rows) {
  const TreeSettings settings{.max_depth = 4, .l2_regularization = 7};
  Team team;
  NaiveEngine engine(problem());
  const GrownTree grown = grow_tree(team, engine, problem().rule(settings), RandomKey(0));
  std::size_t leaves = 0;
  for (std::size_t node = 0; node < engine.rows_of_node.size(); ++node) {
    if (engine.rows_of_node[node].empty()) continue;
    double gradient = 0;
    double hessian = 0;
    for (const std::size_t row : engine.rows_of_node[node]) {
      gradient += problem().gradients[row].first;
      hessian += problem().gradients[row].second;
    }
    CHECK_NEAR(grown.tree.values[grown.leaf_of_node[node]], -gradient / (hessian + 7), 1e-9);
    ++leaves;
  }
  CHECK(leaves > 8 && leaves == grown.tree.values.size());
}

TEST(every_limit_holds) {
  const Tree tree =
      grow({.max_depth = 5, .min_samples_split = 90, .min_samples_leaf = 20, .min_gain = 40'000});
  CHECK(tree.values.size() > 8);
  walk(tree, [](const Node& node, const auto& path) {
    CHECK(path.size() <= 5 && node.cover >= 20);
    CHECK(node.is_leaf() || (node.cover >= 90 && node.gain >= 40'000));
  });
}

TEST(best_first_takes_the_highest_gain_on_offer) {
  const Tree full = grow({.max_depth = 6});
  std::vector<Node> open{full.nodes[0]};
  double expected = 0;
  for (int leaves = 2; leaves <= 12; ++leaves) {
    const auto best = std::ranges::max_element(open, {}, &Node::gain);
    const Node taken = *best;
    *best = full.nodes[taken.child];
    open.push_back(full.nodes[taken.child + 1]);
    expected += taken.gain;
    const Tree tree = grow({.max_depth = 6, .max_leaf_nodes = leaves});
    double gain = 0;
    for (const Node& node : tree.nodes) gain += node.gain;
    CHECK(std::ssize(tree.values) == leaves);
    CHECK_NEAR(gain, expected, 1e-9 * expected);
  }
}

TEST(the_tree_does_not_depend_on_the_batch_size) {
  const TreeSettings settings{.max_features = 0.3, .random_thresholds = true};
  CHECK(have_same_splits(grow(settings, 1), grow(settings, 5)));
  for (const int leaves : {2, 3, 17, 90}) {
    const TreeSettings best_first{.max_depth = 30, .max_leaf_nodes = leaves, .max_features = 0.5};
    CHECK(have_same_splits(grow(best_first, 1), grow(best_first, 64)));
  }
}

TEST(a_symmetric_level_shares_one_feature) {
  std::vector<std::int32_t> features;
  walk(grow({.max_depth = 4, .max_features = 0.5, .symmetric = true}),
       [&](const Node& node, const auto& path) {
         if (node.is_leaf()) return;
         if (path.size() == features.size()) features.push_back(node.feature);
         CHECK(features[path.size()] == node.feature);
       });
  CHECK(features.size() == 4);
}

TEST(a_monotonic_split_orders_all_the_leaves_below_it) {
  TreeSettings settings{.monotonic_cst = std::vector<std::int8_t>(SampleRows::kColumns)};
  settings.monotonic_cst[0] = -1;
  settings.monotonic_cst[2] = -1;
  const Tree tree = grow(settings);
  int splits = 0;
  for (const Node& node : tree.nodes) {
    if (node.is_leaf() || settings.monotonic_cst[node.feature] == 0) continue;
    CHECK(value_range(tree, node.child).first >= value_range(tree, node.child + 1).second);
    ++splits;
  }
  CHECK(splits > 3);
}

TEST(a_path_stays_within_one_interaction_set) {
  TreeSettings settings{.interaction_cst = {{}, {}}};
  for (int column = 0; column < static_cast<int>(SampleRows::kColumns); ++column)
    settings.interaction_cst[column % 2].push_back(column);
  walk(grow(settings), [](const Node& node, const auto& path) {
    CHECK(node.is_leaf() || path.empty() || node.feature % 2 == path[0].feature % 2);
  });
}

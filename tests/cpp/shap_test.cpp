#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>
#include <set>

#include "base/random.h"
#include "check.h"
#include "explain/explainer.h"
#include "predict/reference.h"

using namespace boscage;

namespace {

constexpr std::size_t kOutputs = 3;

struct Draws {
  RandomKey key;
  std::uint64_t count = 0;

  std::int32_t below(std::size_t bound) { return static_cast<std::int32_t>(key[count++].below(bound)); }
  double uniform() { return key[count++].uniform(); }
};

// Small whole numbers, which serve as codes and land on thresholds, with some -1 and NaN.
struct Data {
  Data(std::size_t rows, std::size_t columns, Draws& draws) : cells(rows * columns) {
    for (double& cell : cells) cell = draws.below(8) == 0 ? std::nan("") : draws.below(6) - 1;
    table.rows = rows;
    table.columns = columns;
    for (std::size_t column = 0; column < columns; ++column) {
      table.dense.push_back({reinterpret_cast<const char*>(cells.data() + column * rows), sizeof(double)});
    }
  }

  std::vector<double> cells;
  Table table;
};

std::vector<Feature> plain_features(std::int32_t columns) {
  std::vector<Feature> features;
  for (std::int32_t column = 0; column < columns; ++column) features.push_back({.columns = {column}});
  return features;
}

// Eight players on five columns.
std::vector<Feature> mixed_features() {
  std::vector<Feature> features = plain_features(4);
  features.push_back({.kind = FeatureKind::category, .columns = {4}});
  features.push_back({.kind = FeatureKind::lookup, .columns = {4}, .fallback = 2, .values = {3, 0, 1, 4}});
  features.push_back({.kind = FeatureKind::pair_lookup,
                      .columns = {4, 3},
                      .fallback = 1,
                      .keys = {pair_key(0, 1), pair_key(2, 2)},
                      .values = {0, 4}});
  features.push_back({.kind = FeatureKind::difference, .columns = {0, 1}});
  features.push_back({.kind = FeatureKind::ratio, .columns = {1, 0}});
  features.push_back({.kind = FeatureKind::sum, .columns = {1, 2}});
  features.push_back({.kind = FeatureKind::product, .columns = {2, 2}});
  return features;
}

// Splits random leaves, or with `chain` always one of the newest two. Some leaves have no cover.
Tree random_tree(const std::vector<Feature>& features, int splits, bool chain, Draws& draws) {
  Tree tree;
  tree.output = draws.below(kOutputs);
  tree.width = 1 + draws.below(kOutputs - tree.output);
  tree.nodes.resize(1);
  std::vector<std::int32_t> leaves{0};
  for (int split = 0; split < splits; ++split) {
    const auto chosen = leaves.end() - 1 - draws.below(chain && split > 0 ? 2 : leaves.size());
    Node& node = tree.nodes[*chosen];
    node.feature = chain ? split % static_cast<int>(features.size()) : draws.below(features.size());
    node.child = static_cast<std::int32_t>(tree.nodes.size());
    node.threshold = draws.below(12) == 0 ? INFINITY * (draws.below(2) - 0.5) : draws.below(4);
    node.missing_left = draws.below(2);
    if (features[node.feature].is_split_by_sets()) {
      node.set_start = static_cast<std::int32_t>(tree.sets.size());
      node.set_words = 1;
      tree.sets.push_back(draws.below(32));
    }
    leaves.erase(chosen);
    leaves.insert(leaves.end(), {node.child, node.child + 1});
    tree.nodes.resize(tree.nodes.size() + 2);
  }
  for (std::int32_t place = 0; place < std::ssize(leaves); ++place) {
    tree.nodes[leaves[place]].child = place;
    tree.nodes[leaves[place]].cover = draws.below(4) == 0 ? 0 : draws.uniform();
    for (int k = 0; k < tree.width; ++k) tree.values.push_back(draws.uniform() - 0.3);
  }
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    if (!node->is_leaf()) node->cover = tree.nodes[node->child].cover + tree.nodes[node->child + 1].cover;
  }
  return tree;
}

std::shared_ptr<const Forest> random_forest(std::size_t columns, const std::vector<Feature>& features,
                                            const std::vector<int>& sizes, bool chain, Draws& draws) {
  std::vector<Tree> trees;
  for (const int splits : sizes) trees.push_back(random_tree(features, splits, chain, draws));
  return std::make_shared<Forest>(columns, features, trees, std::vector{0.5, -1.0, 2.0}, Link::identity);
}

std::vector<double> explain(const Explainer& explainer, const Table& table, bool pairs, int threads = 1) {
  std::vector<double> out(table.rows * table.columns * (pairs ? table.columns : 1) * kOutputs);
  pairs ? explainer.add_interaction_values(table, threads, out.data())
        : explainer.add_shap_values(table, threads, out.data());
  return out;
}

// The game as it is defined: the expected score of one row and output for every set of known players.
struct Game {
  Game(const Forest& forest, const Table& table, std::size_t row, int output) {
    for (const Feature& feature : forest.features()) {
      const std::set<std::int32_t> columns(feature.columns.begin(), feature.columns.end());
      const Player player(columns.begin(), columns.end());
      if (std::ranges::count(players, player) == 0) players.push_back(player);
      bits.push_back(1U << (std::ranges::find(players, player) - players.begin()));
      feature.read(table, row, 1, &values.emplace_back());
    }
    worth.assign(1U << players.size(), forest.base_scores()[output]);
    for (const Tree& tree : forest.trees()) {
      if (output < tree.output || output >= tree.output + tree.width) continue;
      for (unsigned known = 0; known < worth.size(); ++known) {
        worth[known] += mean(tree, tree.nodes[0], known, output - tree.output);
      }
    }
  }

  double mean(const Tree& tree, const Node& node, unsigned known, int k) const {
    if (node.is_leaf()) return tree.leaf_values(node)[k];
    const Node* children = &tree.nodes[node.child];
    if (known & bits[node.feature]) {
      return mean(tree, children[tree.goes_left(node, values[node.feature]) ? 0 : 1], known, k);
    }
    const double left = node.cover == 0 ? 0.5 : children[0].cover / node.cover;
    return left * mean(tree, children[0], known, k) + (1 - left) * mean(tree, children[1], known, k);
  }

  // The Shapley value of a player, or with two different ones their Shapley interaction index.
  double index(std::size_t one, std::size_t other) const {
    const unsigned a = 1U << one;
    const unsigned b = 1U << other;
    const int rest = static_cast<int>(players.size()) - std::popcount(a | b);
    double sum = 0;
    for (unsigned known = 0; known < worth.size(); ++known) {
      if (known & (a | b)) continue;
      const int size = std::popcount(known);
      const double gain = worth[known | a] - worth[known];
      sum += std::tgamma(size + 1) * std::tgamma(rest - size + 1) / std::tgamma(rest + 2) *
             (a == b ? gain : worth[known | a | b] - worth[known | b] - gain);
    }
    return sum;
  }

  std::vector<Player> players;
  std::vector<unsigned> bits;
  std::vector<double> values, worth;
};

void check_against_game(const std::shared_ptr<const Forest>& forest, const Table& table) {
  const Explainer explainer(forest);
  const std::vector<double> values = explain(explainer, table, false);
  const std::vector<double> interactions = explain(explainer, table, true);
  const std::size_t columns = table.columns;
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (std::size_t output = 0; output < kOutputs; ++output) {
      const Game game(*forest, table, row, static_cast<int>(output));
      CHECK_NEAR(explainer.expected_values()[output], game.worth[0], 1e-12);
      std::vector<double> expected(columns * columns);
      const auto spread = [&](std::size_t one, std::size_t other, double credit) {
        for (const std::int32_t i : game.players[one]) {
          for (const std::int32_t j : game.players[other])
            expected[i * columns + (one == other ? i : j)] +=
                credit / static_cast<double>(game.players[one].size() * game.players[other].size());
        }
      };
      for (std::size_t one = 0; one < game.players.size(); ++one) {
        for (std::size_t other = 0; other < game.players.size(); ++other) {
          const double credit = game.index(one, other) / (one == other ? 1 : 2);
          spread(one, other, credit);
          if (one != other) spread(one, one, -credit);
        }
      }
      for (std::size_t i = 0; i < columns; ++i) {
        const double* line = &expected[i * columns];
        const std::size_t cell = row * columns + i;
        CHECK_NEAR(values[cell * kOutputs + output], std::accumulate(line, line + columns, 0.0), 1e-11);
        for (std::size_t j = 0; j < columns; ++j) {
          CHECK_NEAR(interactions[(cell * columns + j) * kOutputs + output], line[j], 1e-11);
        }
      }
    }
  }
}

void check_sums(const std::shared_ptr<const Forest>& forest, const Table& table) {
  const Explainer explainer(forest);
  std::vector<double> rest(table.rows * kOutputs);
  reference_scores(*forest, table, rest.data());
  const std::vector<double> values = explain(explainer, table, false);
  for (std::size_t at = 0; at < values.size(); ++at) {
    rest[at / kOutputs / table.columns * kOutputs + at % kOutputs] -= values[at];
  }
  for (std::size_t at = 0; at < rest.size(); ++at)
    CHECK_NEAR(rest[at], explainer.expected_values()[at % kOutputs], 1e-9);
}

}  // namespace

TEST(quadrature_is_exact_up_to_its_degree) {
  for (const int count : {1, 2, 3, 7, 32, 1008}) {
    const Quadrature rule(count);
    for (const int degree : {0, 1, count, 2 * count - 1}) {
      double sum = 0;
      for (int q = 0; q < count; ++q) sum += rule.weights[q] * std::pow(rule.points[q], degree);
      CHECK_NEAR(sum * (degree + 1), 1.0, 1e-11);
    }
  }
}

TEST(values_and_interactions_match_the_definition) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Draws draws{RandomKey(seed)};
    check_against_game(random_forest(5, mixed_features(), {0, 1, 2, 5, 12, 40}, false, draws),
                       Data(9, 5, draws).table);
  }
}

TEST(long_paths_match_the_definition) {
  Draws draws{RandomKey(1)};
  check_against_game(random_forest(11, plain_features(11), {7, 9, 11, 30}, true, draws),
                     Data(2, 11, draws).table);
}

TEST(a_forest_without_trees_credits_nothing) {
  Draws draws{RandomKey(2)};
  check_against_game(random_forest(2, plain_features(2), {}, false, draws), Data(3, 2, draws).table);
}

TEST(very_deep_trees_add_up) {
  Draws draws{RandomKey(3)};
  check_sums(random_forest(5, mixed_features(), {50'000}, true, draws), Data(5, 5, draws).table);
  check_sums(random_forest(300, plain_features(300), {600}, true, draws), Data(5, 300, draws).table);
  CHECK_THROWS(std::invalid_argument,
               Explainer(random_forest(2001, plain_features(2001), {2001}, true, draws)));
}

TEST(bits_do_not_depend_on_threads_batch_or_instruction_set) {
  Draws draws{RandomKey(4)};
  const auto forest = random_forest(5, mixed_features(), std::vector(40, 30), false, draws);
  const Explainer explainer(forest);
  Data data(800, 5, draws);
  check_sums(forest, data.table);
  for (const bool pairs : {false, true}) {
    data.table.rows = 800;
    const std::vector<double> expected = explain(explainer, data.table, pairs);
    check::for_each_isa([&] {
      for (const std::size_t rows : {0, 1, 13, 70, 800}) {
        data.table.rows = rows;
        const std::vector<double> values = explain(explainer, data.table, pairs, 3);
        CHECK(std::equal(values.begin(), values.end(), expected.begin()));
      }
    });
  }
}

TEST(many_groups_add_up_and_can_be_abandoned) {
  Draws draws{RandomKey(5)};
  const auto forest = random_forest(5, mixed_features(), std::vector(400, 200), false, draws);
  const Explainer explainer(forest);
  const Data few(3, 5, draws);
  check_sums(forest, few.table);
  CHECK(explain(explainer, few.table, false, 1) == explain(explainer, few.table, false, 4));
  const Data many(2000, 5, draws);
  std::vector<double> out(many.cells.size() * kOutputs);
  CHECK_THROWS(std::range_error,
               explainer.add_shap_values(many.table, 1, out.data(), [] { throw std::range_error(""); }));
}

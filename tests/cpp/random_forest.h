// Seeded random forests and tables, whose values often sit on the thresholds or right beside them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <vector>

#include "base/contents.h"
#include "base/random.h"
#include "model/forest.h"

namespace boscage::testing {

class Draws {
 public:
  explicit Draws(std::uint64_t seed) : key_(seed) {}

  double uniform() { return key_[count_++].uniform(); }
  int below(std::size_t bound) { return static_cast<int>(key_[count_++].below(bound)); }
  bool chance(double probability) { return uniform() < probability; }

  // One of `distinct` ordinary numbers, spread in one of several ways, or now and then an extreme one.
  double number(int distinct, int spread) {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr double kExtremes[] = {0.0, -0.0, kInfinity, -kInfinity, 1e300, -1e300, 1e-49, -1e-49, 3e38};
    if (chance(0.02)) return kExtremes[below(std::size(kExtremes))];
    const int step = below(distinct) - distinct / 2;
    const double spreads[] = {step * 0.1, std::exp(step * 20.0 / distinct), 20240131.0 + step, step * 1.0};
    return spreads[spread % 4];
  }

 private:
  RandomKey key_;
  std::uint64_t count_ = 0;
};

enum class Growth : std::uint8_t { full, symmetric, random, chain, mixed };

struct ForestRecipe {
  int columns = 9;
  int category_columns = 0;  // the first ones
  int levels = 40;
  bool derived = false;
  int distinct = 60;  // values in a numeric column
  int trees = 20;
  Growth growth = Growth::mixed;
  int splits = 40;  // at most
  int outputs = 1;
  bool vector_leaves = false;
  int most_steps =
      0;  // If set, leaves are whole numbers of a step, up to this many, except in the last trees.
};

inline std::vector<Feature> random_features(const ForestRecipe& recipe, Draws& draws) {
  std::vector<Feature> features;
  for (int column = 0; column < recipe.columns; ++column) {
    features.push_back(
        {column < recipe.category_columns ? FeatureKind::category : FeatureKind::numeric, {column}});
  }
  if (!recipe.derived) return features;
  features.push_back(features.back());
  for (const auto kind :
       {FeatureKind::sum, FeatureKind::difference, FeatureKind::product, FeatureKind::ratio}) {
    features.push_back({kind, {draws.below(recipe.columns), draws.below(recipe.columns)}});
  }
  for (const char* field : {"hour", "weekday", "day_of_year"})
    features.push_back({FeatureKind::calendar, {draws.below(recipe.columns)}, 3600, {0}, {-1800}, field});
  Feature single{FeatureKind::lookup, {0}, 0.1};
  Feature pair{FeatureKind::pair_lookup, {0, 1}, -0.1};
  for (int code = 0; code < recipe.levels; ++code) {
    single.values.push_back(draws.number(recipe.distinct, 0));
    for (int other = draws.below(3); other < std::min(recipe.levels, 50); other += 2) {
      pair.keys.push_back(pair_key(code, other));
      pair.values.push_back(draws.number(recipe.distinct, 0));
    }
  }
  features.insert(features.end(), {single, pair});
  std::ranges::reverse(pair.values);
  Feature subset{FeatureKind::level_subset, {0}};
  for (int code = 0; code < recipe.levels; code += 1 + draws.below(3)) subset.keys.push_back(code);
  features.insert(features.end(), {pair, subset, {FeatureKind::pair_lookup, {1, 0}, 0.2}});
  for (const int terms : {1, 4, 9}) {
    Feature& sum = features.emplace_back(Feature{FeatureKind::weighted_sum});
    for (int term = 0; term < terms; ++term) {
      sum.columns.push_back(draws.below(recipe.columns));
      sum.values.push_back(draws.uniform() - 0.5);
    }
  }
  for (const double weight : {7.0, 11.0}) {
    features.push_back(
        {FeatureKind::row_lookup, {0, 1}, 0.3, {0, 3, 9, 14}, {0.1, weight, 0.1, 5, -1, 2, 0, 1}});
  }
  const int last = recipe.columns - 1;  // which has bags, and the one before it vectors
  features.insert(features.end(), {{FeatureKind::pair_lookup,
                                    {0, last},
                                    0.1,
                                    {pair_key(1, 0), pair_key(1, 3), pair_key(2, 1)},
                                    {-1, 2, 0.5, -2, 1}},
                                   {FeatureKind::token_score, {last}, 0, {}, {0.5, 0, -2, 3}},
                                   {FeatureKind::has_token, {last}, 0, {2}},
                                   {FeatureKind::text_length, {last}},
                                   {FeatureKind::projection, {last - 1}, 0.5, {}, {1, -2, 0.25}},
                                   {FeatureKind::coordinate, {last - 1}, 0, {2}}});
  return features;
}

inline Node random_split(const ForestRecipe& recipe, const std::vector<Feature>& features, Tree& tree,
                         Draws& draws) {
  Node node;
  node.feature = draws.below(features.size());
  node.missing_left = draws.below(2);
  node.threshold = draws.number(recipe.distinct, features[node.feature].columns[0]);
  if (features[node.feature].is_split_by_sets()) {
    node.set_start = static_cast<int>(tree.sets.size());
    node.set_words = 1 + draws.below(recipe.levels / 32 + 1);
    for (int word = 0; word < node.set_words; ++word) tree.sets.push_back(draws.below(UINT32_MAX));
  }
  return node;
}

inline Tree random_tree(const ForestRecipe& recipe, const std::vector<Feature>& features, int width,
                        Draws& draws) {
  const bool mixed = recipe.growth == Growth::mixed;
  const Growth growth = mixed ? static_cast<Growth>(draws.below(4)) : recipe.growth;
  Tree tree;
  tree.width = width;
  tree.nodes.resize(1);
  std::vector<int> open = {0};
  Node split;
  for (int done = 0, splits = mixed ? draws.below(recipe.splits + 1) : recipe.splits; done < splits; ++done) {
    const int pick = growth == Growth::random  ? done + draws.below(done + 1)
                     : growth == Growth::chain ? std::max(2 * done - draws.below(2), done)
                                               : done;
    std::swap(open[done], open[pick]);
    const bool starts_level = (done & (done + 1)) == 0;
    if (growth != Growth::symmetric || starts_level) split = random_split(recipe, features, tree, draws);
    split.child = static_cast<int>(tree.nodes.size());
    tree.nodes[open[done]] = split;
    tree.nodes.resize(tree.nodes.size() + 2);
    open.insert(open.end(), {split.child, split.child + 1});
  }
  int leaves = 0;
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    if (node->is_leaf()) node->child = leaves++;
    node->cover = node->is_leaf() ? 1 + draws.below(9)
                                  : tree.nodes[node->child].cover + tree.nodes[node->child + 1].cover;
  }
  // Unequal sizes make a sum's bits depend on its order.
  for (int i = 0; i < leaves * width; ++i)
    tree.values.push_back(std::ldexp(draws.uniform() - 0.5, -draws.below(12)));
  return tree;
}

inline std::shared_ptr<const Forest> random_forest(const ForestRecipe& recipe, Draws& draws,
                                                   Link link = Link::identity) {
  const std::vector<Feature> features = random_features(recipe, draws);
  std::vector<Tree> trees;
  for (int index = 0; index < recipe.trees; ++index) {
    const int width = !recipe.vector_leaves ? 1
                      : draws.chance(0.6)   ? recipe.outputs
                                            : 1 + draws.below(recipe.outputs);
    Tree& tree = trees.emplace_back(random_tree(recipe, features, width, draws));
    tree.round = index / 3;
    tree.output = draws.below(recipe.outputs - width + 1);
    if (recipe.most_steps == 0 || index + 2 >= recipe.trees) continue;
    for (std::size_t at = 0; at < tree.values.size(); ++at) {
      const double step = (3 + 2 * ((tree.output + at % width) % 4)) * 0x1p-9;
      tree.values[at] =
          step * (recipe.most_steps - draws.below(draws.chance(0.5) ? 2 : 2 * recipe.most_steps));
    }
  }
  std::vector<double> base_scores(recipe.outputs);
  for (double& score : base_scores)
    score = recipe.most_steps > 0 ? std::ldexp(draws.below(1 << 20), -20) : draws.uniform();
  return std::make_shared<Forest>(recipe.columns, features, std::move(trees), base_scores, link);
}

enum class Storage : std::uint8_t {
  rows_f32,
  rows_f64,
  columns_f32,
  columns_f64,
  mixed,
  sparse_rows,
  sparse_columns
};

// A table and the memory that it looks into. `mixed` columns differ in type, run backwards and are not
// aligned.
class RandomTable : public Table {
 public:
  RandomTable(const ForestRecipe& recipe, std::size_t row_count, Storage storage, double missing,
              Draws& draws) {
    rows = row_count;
    columns = recipe.columns;
    const auto cell = [&](int column) {
      if (draws.chance(missing)) return std::nan("");
      if (column < recipe.category_columns)
        return draws.chance(0.01) ? 1e12 : draws.below(recipe.levels + 40) - 1.0;
      const double value = draws.number(recipe.distinct, column);
      return draws.chance(0.7) ? value : std::nextafter(value, draws.uniform() - 0.5 + value);
    };
    bytes_.resize(rows * columns * 8 + 8);
    storage >= Storage::sparse_rows ? fill_sparse(storage == Storage::sparse_rows, cell, draws)
                                    : fill_dense(storage, cell);
    if (recipe.derived && layout == Layout::dense) fill_contents(recipe, draws);
  }
  RandomTable(const RandomTable&) = delete;

 private:
  template <class T>
  static void write(const Strided& numbers, std::size_t index, T value) {
    std::memcpy(const_cast<char*>(numbers.data) + std::ptrdiff_t(index) * numbers.stride, &value, sizeof(T));
  }

  void fill_dense(Storage storage, const auto& cell) {
    const bool single = storage == Storage::rows_f32 || storage == Storage::columns_f32;
    const std::ptrdiff_t size = single ? 4 : 8;
    for (std::size_t column = 0; column < columns; ++column) {
      Strided view{&bytes_[column * rows * size], size, single ? Scalar::f32 : Scalar::f64};
      if (storage <= Storage::rows_f64)
        view = {bytes_.data() + (rows > 0 ? column * size : 0), size * std::ptrdiff_t(columns), view.type};
      if (storage == Storage::mixed && rows > 0) {
        constexpr Scalar kTypes[] = {Scalar::i32, Scalar::f64, Scalar::f64, Scalar::f32};
        view = {view.data + 1, 8, kTypes[column % 4]};
        if (column % 8 >= 4) view = {view.data + (rows - 1) * 8, -8, view.type};
      }
      for (std::size_t row = 0; row < rows; ++row) {
        const double value = cell(static_cast<int>(column));
        if (view.type == Scalar::f64) write(view, row, value);
        if (view.type == Scalar::f32) write(view, row, static_cast<float>(value));
        if (view.type == Scalar::i32) write(view, row, static_cast<int>(std::abs(value) < 1e9 ? value : -1));
      }
      dense.push_back(view);
    }
  }

  void fill_sparse(bool by_rows, const auto& cell, Draws& draws) {
    layout = by_rows ? Layout::sparse_rows : Layout::sparse_columns;
    const Strided values{bytes_.data(), 8, Scalar::f64};
    for (std::size_t line = 0; line < (by_rows ? rows : columns); ++line) {
      for (std::size_t index = 0; index < (by_rows ? columns : rows); ++index) {
        if (!draws.chance(0.4)) continue;
        write(values, indices_.size(), cell(static_cast<int>(by_rows ? index : line)));
        indices_.push_back(static_cast<int>(index));
      }
      starts_.push_back(std::ssize(indices_));
    }
    sparse = {starts_.data(), indices_.data(), values};
  }

  void fill_contents(const ForestRecipe& recipe, Draws& draws) {
    constexpr int kTokens = 6;
    constexpr std::size_t kWidth = 3;
    Bags bags{.vocabulary = kTokens};
    for (std::size_t row = 0; row < rows; ++row) {
      for (int token = draws.below(4); token < kTokens; token += 1 + draws.below(3))
        bags.tokens.push_back(token);
      bags.starts.push_back(bags.tokens.size());
      bags.lengths.push_back(draws.below(9));
      bags.of_row.push_back(draws.below(rows));
    }
    numbers_.resize(rows * kWidth);
    for (double& number : numbers_) number = draws.number(recipe.distinct, 0);
    const Vectors vectors{kWidth, {reinterpret_cast<const char*>(numbers_.data()), sizeof(double)}};
    contents.resize(columns - 2);
    contents.push_back(std::make_shared<Contents>(Contents{.vectors = vectors}));
    contents.push_back(std::make_shared<Contents>(Contents{.bags = std::move(bags)}));
  }

  std::vector<char> bytes_;
  std::vector<double> numbers_;
  std::vector<std::int64_t> starts_ = {0};
  std::vector<std::int32_t> indices_;
};

}  // namespace boscage::testing

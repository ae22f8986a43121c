#include "model/forest_arrays.h"

#include <utility>

#include "base/require.h"

namespace boscage {
namespace {

constexpr const char* kMismatch = "the model's arrays do not match in size";

void append(auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); }

void append_run(auto& to, std::vector<std::int32_t>& counts, const auto& run) {
  append(to, run);
  counts.push_back(static_cast<std::int32_t>(run.size()));
}

// Hands out successive runs of a shared array.
template <class T>
class Reader {
 public:
  explicit Reader(const std::vector<T>& items) : next_(items.begin()), end_(items.end()) {}

  std::vector<T> take(std::int64_t count) {
    require(count >= 0 && count <= end_ - next_, kMismatch);
    next_ += count;
    return {next_ - count, next_};
  }

  bool is_spent() const { return next_ == end_; }

 private:
  typename std::vector<T>::const_iterator next_, end_;
};

std::size_t common_size(const auto& first, const auto&... others) {
  require(((others.size() == first.size()) && ...), kMismatch);
  return first.size();
}

std::vector<Feature> read_features(const ForestArrays& a) {
  std::vector<Feature> features(common_size(a.feature_kind, a.feature_fallback, a.feature_column_count,
                                            a.feature_key_count, a.feature_value_count,
                                            a.feature_text_count));
  Reader columns(a.feature_columns);
  Reader keys(a.feature_keys);
  Reader values(a.feature_values);
  Reader text(a.feature_text);
  for (std::size_t i = 0; i < features.size(); ++i) {
    const std::vector<std::uint8_t> bytes = text.take(a.feature_text_count[i]);
    features[i] = {static_cast<FeatureKind>(a.feature_kind[i]),
                   columns.take(a.feature_column_count[i]),
                   a.feature_fallback[i],
                   keys.take(a.feature_key_count[i]),
                   values.take(a.feature_value_count[i]),
                   {bytes.begin(), bytes.end()}};
  }
  require(columns.is_spent() && keys.is_spent() && values.is_spent() && text.is_spent(), kMismatch);
  return features;
}

std::vector<Tree> read_trees(const ForestArrays& a) {
  std::vector<Node> all_nodes(common_size(a.node_feature, a.node_child, a.node_set_start, a.node_set_words,
                                          a.node_threshold, a.node_cover, a.node_gain, a.node_missing_left));
  for (std::size_t i = 0; i < all_nodes.size(); ++i) {
    all_nodes[i] = {a.node_feature[i],   a.node_child[i], a.node_set_start[i], a.node_set_words[i],
                    a.node_threshold[i], a.node_cover[i], a.node_gain[i],      a.node_missing_left[i]};
  }
  std::vector<Tree> trees(
      common_size(a.tree_round, a.tree_output, a.tree_width, a.tree_node_count, a.tree_set_count));
  Reader nodes(all_nodes);
  Reader values(a.leaf_values);
  Reader sets(a.sets);
  for (std::size_t i = 0; i < trees.size(); ++i) {
    const std::int64_t count = a.tree_node_count[i];
    trees[i] = {a.tree_round[i],
                a.tree_output[i],
                a.tree_width[i],
                nodes.take(count),
                values.take((count + 1) / 2 * a.tree_width[i]),
                sets.take(a.tree_set_count[i])};
  }
  require(nodes.is_spent() && values.is_spent() && sets.is_spent(), kMismatch);
  return trees;
}

}  // namespace

ForestArrays flatten(const Forest& forest) {
  ForestArrays a;
  a.columns.push_back(static_cast<std::int64_t>(forest.columns()));
  a.link.push_back(static_cast<std::uint8_t>(forest.link()));
  a.base_scores = forest.base_scores();
  for (const Feature& feature : forest.features()) {
    a.feature_kind.push_back(static_cast<std::uint8_t>(feature.kind));
    a.feature_fallback.push_back(feature.fallback);
    append_run(a.feature_columns, a.feature_column_count, feature.columns);
    append_run(a.feature_keys, a.feature_key_count, feature.keys);
    append_run(a.feature_values, a.feature_value_count, feature.values);
    append_run(a.feature_text, a.feature_text_count, feature.text);
  }
  for (const Tree& tree : forest.trees()) {
    a.tree_round.push_back(tree.round);
    a.tree_output.push_back(tree.output);
    a.tree_width.push_back(tree.width);
    a.tree_node_count.push_back(static_cast<std::int32_t>(tree.nodes.size()));
    append(a.leaf_values, tree.values);
    append_run(a.sets, a.tree_set_count, tree.sets);
    for (const Node& node : tree.nodes) {
      a.node_feature.push_back(node.feature);
      a.node_child.push_back(node.child);
      a.node_set_start.push_back(node.set_start);
      a.node_set_words.push_back(node.set_words);
      a.node_threshold.push_back(node.threshold);
      a.node_cover.push_back(node.cover);
      a.node_gain.push_back(node.gain);
      a.node_missing_left.push_back(node.missing_left);
    }
  }
  return a;
}

Forest unflatten(const ForestArrays& arrays) {
  require(common_size(arrays.columns, arrays.link) == 1, kMismatch);
  return {static_cast<std::size_t>(arrays.columns[0]), read_features(arrays), read_trees(arrays),
          arrays.base_scores, static_cast<Link>(arrays.link[0])};
}

}  // namespace boscage

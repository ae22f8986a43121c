// A forest as flat, named arrays: the form that files, imports and exports use.
#pragma once

#include <cstdint>
#include <vector>

#include "model/forest.h"

namespace boscage {

// Each field of Feature, Tree and Node becomes an array, in order. The `*_count` arrays say how much of a
// shared array belongs to each feature or tree.
struct ForestArrays {
  std::vector<std::int64_t> columns;  // one element, like `link`
  std::vector<std::uint8_t> link;
  std::vector<double> base_scores;

  std::vector<std::uint8_t> feature_kind;
  std::vector<std::int32_t> feature_column, feature_other, feature_value_count;
  std::vector<double> feature_fallback, feature_values;
  std::vector<std::int64_t> feature_keys;

  std::vector<std::int32_t> tree_round, tree_output, tree_width, tree_node_count, tree_set_count;
  std::vector<double> leaf_values;
  std::vector<std::uint32_t> sets;

  std::vector<std::int32_t> node_feature, node_child, node_set_start, node_set_words;
  std::vector<double> node_threshold, node_cover, node_gain;
  std::vector<std::uint8_t> node_missing_left;

  template <class Visitor>
  void for_each(const Visitor& visit) {
#define BOSCAGE_VISIT(name) visit(#name, name)
    BOSCAGE_VISIT(columns), BOSCAGE_VISIT(link), BOSCAGE_VISIT(base_scores);
    BOSCAGE_VISIT(feature_kind), BOSCAGE_VISIT(feature_column), BOSCAGE_VISIT(feature_other);
    BOSCAGE_VISIT(feature_value_count), BOSCAGE_VISIT(feature_fallback);
    BOSCAGE_VISIT(feature_values), BOSCAGE_VISIT(feature_keys);
    BOSCAGE_VISIT(tree_round), BOSCAGE_VISIT(tree_output), BOSCAGE_VISIT(tree_width);
    BOSCAGE_VISIT(tree_node_count), BOSCAGE_VISIT(tree_set_count), BOSCAGE_VISIT(leaf_values),
        BOSCAGE_VISIT(sets);
    BOSCAGE_VISIT(node_feature), BOSCAGE_VISIT(node_child), BOSCAGE_VISIT(node_set_start);
    BOSCAGE_VISIT(node_set_words), BOSCAGE_VISIT(node_threshold), BOSCAGE_VISIT(node_cover);
    BOSCAGE_VISIT(node_gain), BOSCAGE_VISIT(node_missing_left);
#undef BOSCAGE_VISIT
  }
};

ForestArrays flatten(const Forest& forest);

// Trusts nothing in the arrays.
Forest unflatten(const ForestArrays& arrays);

}  // namespace boscage

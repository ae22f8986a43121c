// A forest as flat, named arrays: the form that imports, and files of formats 1 and 2, use.
#pragma once

#include <cstdint>
#include <vector>

#include "base/fields.h"
#include "model/forest.h"

namespace boscage {

// Each field of Feature, Tree and Node becomes an array, in order. The `*_count` arrays say how much of a
// shared array belongs to each feature or tree.
struct ForestArrays {
  std::vector<std::int64_t> columns;  // one element, like `link`
  std::vector<std::uint8_t> link;
  std::vector<double> base_scores;

  std::vector<std::uint8_t> feature_kind;
  std::vector<std::int32_t> feature_column_count, feature_key_count, feature_value_count, feature_text_count;
  std::vector<std::int32_t> feature_columns;
  std::vector<double> feature_fallback, feature_values;
  std::vector<std::int64_t> feature_keys;
  std::vector<std::uint8_t> feature_text;

  std::vector<std::int32_t> tree_round, tree_output, tree_width, tree_node_count, tree_set_count;
  std::vector<double> leaf_values;
  std::vector<std::uint32_t> sets;

  std::vector<std::int32_t> node_feature, node_child, node_set_start, node_set_words;
  std::vector<double> node_threshold, node_cover, node_gain;
  std::vector<std::uint8_t> node_missing_left;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(columns), BOSCAGE_FIELD(link), BOSCAGE_FIELD(base_scores);
    BOSCAGE_FIELD(feature_kind), BOSCAGE_FIELD(feature_fallback);
    BOSCAGE_FIELD(feature_column_count), BOSCAGE_FIELD(feature_columns);
    BOSCAGE_FIELD(feature_key_count), BOSCAGE_FIELD(feature_keys);
    BOSCAGE_FIELD(feature_value_count), BOSCAGE_FIELD(feature_values);
    BOSCAGE_FIELD(feature_text_count), BOSCAGE_FIELD(feature_text);
    BOSCAGE_FIELD(tree_round), BOSCAGE_FIELD(tree_output), BOSCAGE_FIELD(tree_width);
    BOSCAGE_FIELD(tree_node_count), BOSCAGE_FIELD(tree_set_count), BOSCAGE_FIELD(leaf_values),
        BOSCAGE_FIELD(sets);
    BOSCAGE_FIELD(node_feature), BOSCAGE_FIELD(node_child), BOSCAGE_FIELD(node_set_start);
    BOSCAGE_FIELD(node_set_words), BOSCAGE_FIELD(node_threshold), BOSCAGE_FIELD(node_cover);
    BOSCAGE_FIELD(node_gain), BOSCAGE_FIELD(node_missing_left);
  }
};

ForestArrays flatten(const Forest& forest);

// Trusts nothing in the arrays.
Forest unflatten(const ForestArrays& arrays);

}  // namespace boscage

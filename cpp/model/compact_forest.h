// A forest in the form that a model file holds: arrays that leave out what repeats, and compress well.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/fields.h"
#include "model/forest.h"

namespace boscage {

// An item is the bits of a value, XOR those of a guess from earlier items, so a right guess is a zero.
// docs/model-file.md gives the guesses.
template <template <class> class Items>
struct CompactForest {
  Items<std::uint32_t> sizes, feature_sizes, feature_columns, tree_fields, sets;
  Items<std::uint32_t> node_children, split_features, split_thresholds, split_sets;
  Items<std::uint64_t> base_scores, feature_fallbacks, feature_keys, feature_values, thresholds;
  Items<std::uint64_t> leaf_values, leaf_covers, split_covers, split_gains;
  Items<std::uint8_t> link, feature_kinds, feature_text, node_flags;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(sizes), BOSCAGE_FIELD(link), BOSCAGE_FIELD(base_scores);
    BOSCAGE_FIELD(feature_kinds), BOSCAGE_FIELD(feature_fallbacks), BOSCAGE_FIELD(feature_sizes);
    BOSCAGE_FIELD(feature_columns), BOSCAGE_FIELD(feature_keys), BOSCAGE_FIELD(feature_values);
    BOSCAGE_FIELD(feature_text), BOSCAGE_FIELD(thresholds);
    BOSCAGE_FIELD(tree_fields), BOSCAGE_FIELD(sets), BOSCAGE_FIELD(node_flags), BOSCAGE_FIELD(node_children);
    BOSCAGE_FIELD(leaf_values), BOSCAGE_FIELD(leaf_covers);
    BOSCAGE_FIELD(split_features), BOSCAGE_FIELD(split_thresholds), BOSCAGE_FIELD(split_sets);
    BOSCAGE_FIELD(split_covers), BOSCAGE_FIELD(split_gains);
  }
};

template <class T>
using Owned = std::vector<T>;
template <class T>
using Viewed = std::span<const T>;

CompactForest<Owned> compact(const Forest& forest);

// Trusts nothing in the arrays, and takes memory in proportion to their size.
Forest expand(CompactForest<Viewed> arrays);

}  // namespace boscage

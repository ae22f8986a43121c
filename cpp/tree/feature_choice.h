// Which features a tree and each of its nodes may split on: column sampling and interaction constraints.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "model/feature.h"
#include "tree/tree_settings.h"

namespace boscage {

class FeatureChoice {
 public:
  // Indices of the interaction sets that hold every column on the way to a node.
  using OpenSets = std::vector<std::int32_t>;

  FeatureChoice(const TreeSettings& settings, const std::vector<Feature>& features,
                const std::vector<std::int32_t>& usable, std::size_t empty_columns, RandomKey key);

  const std::vector<std::int32_t>& tree_features() const { return tree_features_; }
  OpenSets root_sets() const;
  OpenSets sets_after(OpenSets sets, std::int32_t feature) const;

  // The value for Search::allowed.
  std::vector<std::uint8_t> allowed(const OpenSets& sets, RandomKey key) const;

 private:
  bool holds(std::int32_t set, std::int32_t feature) const;

  const TreeSettings& settings_;
  const std::vector<Feature>& features_;
  std::vector<std::int32_t> tree_features_;
  std::size_t per_split_;
};

}  // namespace boscage

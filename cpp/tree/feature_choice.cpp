#include "tree/feature_choice.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace boscage {
namespace {

std::size_t share_of(std::size_t count, double fraction) {
  return std::max<std::size_t>(std::lround(fraction * static_cast<double>(count)), 1);
}

// Keeps a random `count` of the items.
void draw(std::vector<std::int32_t>& items, std::size_t count, RandomKey key) {
  if (count >= items.size()) return;
  for (std::size_t at = 0; at < count; ++at)
    std::swap(items[at], items[at + key[at].below(items.size() - at)]);
  items.resize(count);
}

}  // namespace

FeatureChoice::FeatureChoice(const TreeSettings& settings, const std::vector<Feature>& features,
                             const std::vector<std::int32_t>& usable, std::size_t empty_columns,
                             RandomKey key)
    : settings_(settings), features_(features), tree_features_(usable) {
  // A derived feature need not rise with the columns that it reads.
  const auto is_constrained = [&](std::int32_t column) { return settings.monotonic_cst[column] != 0; };
  if (!settings.monotonic_cst.empty()) {
    std::erase_if(tree_features_, [&](std::int32_t at) {
      return !features[at].is_plain() && std::ranges::any_of(features[at].columns, is_constrained);
    });
  }
  const auto first_derived = static_cast<std::int32_t>(features.size()) - settings.derived_features;
  std::vector<std::int32_t> derived(std::ranges::lower_bound(tree_features_, first_derived),
                                    tree_features_.end());
  tree_features_.resize(tree_features_.size() - derived.size());
  std::size_t per_tree = share_of(first_derived + empty_columns, settings.colsample_bytree);
  draw(tree_features_, per_tree, key);
  if (!settings.chances.empty() && !tree_features_.empty()) {
    const RandomKey own = key[features.size() + 1];
    const auto is_dropped = [&](std::int32_t at) { return own[at].uniform() >= settings.chances[at]; };
    if (!std::ranges::all_of(tree_features_, is_dropped)) std::erase_if(tree_features_, is_dropped);
    per_tree = tree_features_.size();
  }
  draw(derived, std::ceil(settings.derived_share * static_cast<double>(derived.size())),
       key[features.size()]);
  // Rounded down, as in scikit-learn. The margin keeps a count whole that was given as a share.
  per_split_ = std::max<std::size_t>(
      static_cast<std::size_t>(settings.max_features * static_cast<double>(per_tree + derived.size()) + 1e-6),
      1);
  tree_features_.insert(tree_features_.end(), derived.begin(), derived.end());
  if (tree_features_.size() == usable.size()) return;
  std::vector<std::uint8_t> is_drawn(features.size());
  for (const std::int32_t feature : tree_features_) is_drawn[feature] = 1;
  std::ranges::copy_if(usable, tree_features_.begin(),
                       [&](std::int32_t feature) { return is_drawn[feature] != 0; });
}

bool FeatureChoice::holds(std::int32_t set, std::int32_t feature) const {
  const auto has = [&](std::int32_t column) {
    return std::ranges::binary_search(settings_.interaction_cst[set], column);
  };
  return std::ranges::all_of(features_[feature].columns, has);
}

FeatureChoice::OpenSets FeatureChoice::root_sets() const {
  OpenSets sets(settings_.interaction_cst.size());
  std::iota(sets.begin(), sets.end(), 0);
  return sets;
}

FeatureChoice::OpenSets FeatureChoice::sets_after(OpenSets sets, std::int32_t feature) const {
  std::erase_if(sets, [&](std::int32_t set) { return !holds(set, feature); });
  return sets;
}

std::vector<std::uint8_t> FeatureChoice::allowed(const OpenSets& sets, RandomKey key) const {
  if (sets.empty() && per_split_ >= tree_features_.size()) return {};
  std::vector<std::int32_t> chosen = tree_features_;
  if (!sets.empty()) {
    std::erase_if(chosen, [&](std::int32_t feature) {
      return std::ranges::none_of(sets, [&](std::int32_t set) { return holds(set, feature); });
    });
  }
  draw(chosen, per_split_, key);
  std::vector<std::uint8_t> mask(features_.size());
  for (const std::int32_t feature : chosen) mask[feature] = 1;
  return mask;
}

}  // namespace boscage

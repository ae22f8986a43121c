#include "model/levels.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

// The rising thresholds of each feature's splits.
std::vector<std::vector<double>> thresholds_by_feature(const Forest& forest) {
  std::vector<std::vector<double>> thresholds(forest.features().size());
  for (const Tree& tree : forest.trees()) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf() || forest.features()[node.feature].columns.size() > 1) continue;
      if (!forest.features()[node.feature].is_plain()) thresholds[node.feature].push_back(node.threshold);
    }
  }
  for (std::vector<double>& some : thresholds) std::ranges::sort(some);
  return thresholds;
}

// Keeps the codes whose value some threshold parts from an unseen level's.
void keep_parted(Codes& codes, const Feature& feature, const std::vector<double>& thresholds) {
  std::vector<double> cells(codes.begin(), codes.end());
  cells.push_back(-1);
  const std::vector<double> values = feature.evaluate(cells);
  const auto bin = [&](double value) {
    return std::isnan(value) ? -1 : std::ranges::lower_bound(thresholds, value) - thresholds.begin();
  };
  const auto unseen = bin(values.back());
  Codes parted;
  for (std::size_t at = 0; at < codes.size(); ++at) {
    if (bin(values[at]) != unseen) parted.push_back(codes[at]);
  }
  codes = std::move(parted);
}

void require_renumberable(const Feature& feature, std::size_t place, const Codes& new_codes) {
  const std::optional<Codes> known = feature.type().known_codes(feature, place);
  const auto is_kept = [&](std::int32_t code) {
    return code < std::ssize(new_codes) && new_codes[code] >= 0;
  };
  const bool may_forget = feature.columns.size() == 1 && !feature.is_split_by_sets();
  require(known && (may_forget || std::ranges::all_of(*known, is_kept)),
          "the model needs levels that its schema lacks");
}

}  // namespace

std::map<std::int32_t, std::optional<Codes>> known_codes(const Forest& forest) {
  const std::vector<std::vector<double>> thresholds = thresholds_by_feature(forest);
  std::map<std::int32_t, std::optional<Codes>> known;
  for (std::size_t at = 0; at < forest.features().size(); ++at) {
    const Feature& feature = forest.features()[at];
    for (std::size_t place = 0; place < feature.columns.size(); ++place) {
      std::optional<Codes>& all = known.try_emplace(feature.columns[place], Codes{}).first->second;
      if (!all) continue;
      std::optional<Codes> own = feature.type().known_codes(feature, place);
      if (!own) {
        all.reset();
        continue;
      }
      if (feature.columns.size() == 1 && !feature.is_split_by_sets())
        keep_parted(*own, feature, thresholds[at]);
      all->insert(all->end(), own->begin(), own->end());
    }
  }
  for (auto& [column, codes] : known) {
    if (!codes) continue;
    std::ranges::sort(*codes);
    codes->erase(std::unique(codes->begin(), codes->end()), codes->end());
  }
  return known;
}

Forest renumber_levels(const Forest& forest, const std::map<std::int32_t, Codes>& new_codes) {
  for (const auto& [column, codes] : new_codes) {
    std::int32_t last = -1;
    for (const std::int32_t code : codes) {
      require(code == -1 || code > std::exchange(last, code), "levels must keep their order");
    }
  }
  std::vector<Feature> features = forest.features();
  for (Feature& feature : features) {
    for (std::size_t place = 0; place < feature.columns.size(); ++place) {
      const auto found = new_codes.find(feature.columns[place]);
      if (found == new_codes.end()) continue;
      require_renumberable(feature, place, found->second);
      feature.type().renumber(feature, place, found->second);
    }
  }
  return {forest.columns(), std::move(features), forest.trees(), forest.base_scores(), forest.link()};
}

bool is_remainder_of(const Feature& part, const Feature& whole) {
  if (part.kind != whole.kind || part.columns != whole.columns) return false;
  if (part == whole) return true;
  const std::optional<Codes> known = part.type().known_codes(part, 0);
  if (part.columns.size() > 1 || !known || known->empty()) return false;
  const std::vector<double> cells(known->begin(), known->end());
  return part.evaluate(cells) == whole.evaluate(cells);
}

}  // namespace boscage

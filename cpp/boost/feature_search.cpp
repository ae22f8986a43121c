#include "boost/feature_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/round_to_bits.h"
#include "model/features/keyed.h"

namespace boscage {
namespace {

constexpr std::size_t kMostSummedColumns = 6;
constexpr std::size_t kMostKeptStatisticBytes = std::size_t{1} << 27;
// What is left of a credit after one more stage.
constexpr double kColumnMemory = 0.7;
constexpr double kFeatureMemory = 0.5;
// A column may be of use only beside another, or only later, so this share of the search ignores the credit.
constexpr double kBlindShare = 0.1;

bool is_derived(const Feature& feature) {
  return feature.kind == FeatureKind::pair_lookup || feature.type().combines_numbers();
}

bool is_sum(const Feature& feature) {
  return feature.kind == FeatureKind::sum || feature.kind == FeatureKind::difference ||
         feature.kind == FeatureKind::weighted_sum;
}

}  // namespace

Feature shell_of(const Feature& feature) {
  const std::span<const double> chosen = settings_of(feature);
  return {feature.kind, feature.columns, 0, {}, {chosen.begin(), chosen.end()}};
}

FeatureSearch::FeatureSearch(const TrainingSet& set, const BoostSettings& settings)
    : set_(set),
      settings_(settings),
      pairs_levels_(settings.category_pairs && !set.paired_columns().empty()) {
  const bool derives = settings.pair_features || pairs_levels_;
  if (derives || settings.focus_columns > 0) column_credit_.resize(set.data().columns());
  if (!derives) return;
  feature_of_.assign(set.data().columns(), -1);
  partners_ = set.paired_columns();
  const std::vector<std::int8_t>& directions = settings.styles[0].monotonic_cst;
  for (const std::int32_t index : set.features().usable()) {
    const Feature& feature = set.features().features()[index];
    const std::int32_t column = feature.columns[0];
    if (feature.kind == FeatureKind::category && set.data().level_counts()[column] <= kHandfulOfLevels)
      partners_.push_back(column);
    const bool is_constrained = !directions.empty() && directions[column] != 0;
    if (!feature.is_plain() || is_constrained || !set.features().has_cuts(index)) continue;
    feature_of_[column] = index;
    partners_.push_back(column);
    if (settings.pair_features) numeric_.push_back(column);
  }
  pairs_levels_ &= partners_.size() > 1;
}

void FeatureSearch::credit(std::span<const Tree> trees, const std::vector<Feature>& features) {
  // Each tree has the same say, whatever the unit of its output.
  std::map<std::int32_t, std::int64_t> shares;
  for (const Tree& tree : trees) {
    double total = 0;
    for (const Node& node : tree.nodes) total += node.gain;
    for (const Node& node : tree.nodes) {
      if (!node.is_leaf() && total > 0) shares[node.feature] += std::llround(node.gain / total * 0x1p16);
    }
  }
  // Whole numbers, so that the order of the features does not matter.
  for (double& credit : column_credit_) credit = std::floor(credit * kColumnMemory);
  for (auto& [shell, credit] : credit_) credit = std::floor(credit * kFeatureMemory);
  for (const auto& [index, share] : shares) {
    const Feature& feature = features[index];
    const std::int64_t each = share / std::ssize(feature.columns);
    for (const std::int32_t column : feature.columns) column_credit_[column] += static_cast<double>(each);
    if (is_derived(feature)) credit_[shell_of(feature)] += static_cast<double>(share);
  }
}

void FeatureSearch::adopt(const Forest& adviser) {
  credit(adviser.trees(), adviser.features());
  const std::vector<const Feature*> best = ranked();
  const auto kept = static_cast<std::size_t>(settings_.most_derived_features / 2);
  for (std::size_t at = kept; at < best.size(); ++at) credit_.erase(credit_.find(*best[at]));
  // The whole model has the say of one stage.
  const double scale = settings_.stage_rounds / std::max<double>(adviser.trees().size(), 1);
  for (double& credit : column_credit_) credit = std::floor(credit * scale);
  for (auto& [shell, credit] : credit_) credit = std::floor(credit * scale);
}

std::vector<float> FeatureSearch::chances() const {
  const double total = std::reduce(column_credit_.begin(), column_credit_.end());
  if (settings_.focus_columns == 0 || total == 0) return {};
  const std::vector<Feature>& features = set_.features().features();
  const double least =
      std::max(kBlindShare, 0.25 * settings_.focus_columns / static_cast<double>(features.size()));
  std::vector<float> chances(features.size());
  std::ranges::transform(features, chances.begin(), [&](const Feature& feature) {
    return least + settings_.focus_columns * column_credit_[feature.columns[0]] / total;
  });
  return chances;
}

std::int32_t FeatureSearch::draw_column(std::span<const std::int32_t> among, RandomKey key) const {
  const bool is_blind = key[0].uniform() < kBlindShare;
  const auto weight = [&](std::int32_t column) { return is_blind ? 1 : 1 + column_credit_[column]; };
  double left = 0;
  for (const std::int32_t column : among) left += weight(column);
  left *= key[1].uniform();
  return *std::find_if(among.begin(), among.end() - 1,
                       [&](std::int32_t column) { return (left -= weight(column)) < 0; });
}

Feature FeatureSearch::draw_arithmetic(RandomKey key) const {
  constexpr FeatureKind kKinds[] = {FeatureKind::sum, FeatureKind::difference, FeatureKind::product,
                                    FeatureKind::ratio};
  const auto [low, high] = std::minmax({draw_column(numeric_, key[0]), draw_column(numeric_, key[1])});
  // Many classes are parted by slanted borders, which sums draw best.
  return {kKinds[key[2].below(settings_.vector_leaves ? 2 : 4)], {low, high}};
}

// Adds a column, either in its own unit or with as much spread as the sum's first.
Feature FeatureSearch::draw_longer_sum(const Feature& sum, RandomKey key) const {
  Feature longer{FeatureKind::weighted_sum, sum.columns, 0, {}, sum.values};
  if (longer.values.empty()) longer.values = {1, sum.kind == FeatureKind::sum ? 1.0 : -1.0};
  const auto spread = [&](std::int32_t column) {
    const std::int32_t feature = feature_of_[column];
    return feature < 0 ? 0 : set_.features().cut(feature, 0.8) - set_.features().cut(feature, 0.2);
  };
  const std::int32_t column = draw_column(numeric_, key[0]);
  const double ratio = spread(longer.columns[0]) / spread(column);
  const bool is_alike = ratio > 0.2 && ratio < 5 && key[1].below(2) == 0;
  const double size = is_alike || !std::isnormal(ratio) ? 1 : round_to_bits(ratio, 3);
  longer.columns.push_back(column);
  longer.values.push_back(key[2].below(2) == 0 ? size : -size);
  return longer;
}

Feature FeatureSearch::draw_level_pair(RandomKey key) const {
  Feature pair{FeatureKind::pair_lookup,
               {draw_column(set_.paired_columns(), key[0]), draw_column(partners_, key[1])}};
  const std::int32_t number = feature_of_[pair.columns[1]];
  if (number < 0) {
    std::ranges::sort(pair.columns);
    return pair;
  }
  // A number gets as many bins as leave each level a few rows in each, or half as many.
  const std::size_t rows = set_.data().training_rows() / set_.data().level_counts()[pair.columns[0]];
  const std::size_t bins = std::clamp<std::size_t>(rows / 6, 4, 64) >> key[2].below(2);
  for (std::size_t bin = 1; bin < bins; ++bin)
    pair.values.push_back(set_.features().cut(number, static_cast<double>(bin) / static_cast<double>(bins)));
  pair.values.erase(std::unique(pair.values.begin(), pair.values.end()), pair.values.end());
  return pair;
}

// The derived features that trees have used and that may be used again, best first.
std::vector<const Feature*> FeatureSearch::ranked() const {
  std::vector<std::pair<double, const Feature*>> entries;
  for (const auto& [shell, credit] : credit_) {
    const auto is_partner = [&](std::int32_t column) { return feature_of_[column] >= 0; };
    if (shell.kind == FeatureKind::pair_lookup
            ? pairs_levels_
            : numeric_.size() > 1 && std::ranges::all_of(shell.columns, is_partner))
      entries.emplace_back(credit, &shell);
  }
  std::ranges::stable_sort(entries, std::greater{}, [](const auto& entry) { return entry.first; });
  std::vector<const Feature*> shells(entries.size());
  std::ranges::transform(entries, shells.begin(), [](const auto& entry) { return entry.second; });
  return shells;
}

std::vector<Feature> FeatureSearch::choose(RandomKey key) const {
  const auto count = static_cast<std::size_t>(settings_.derived_features);
  const std::vector<const Feature*> known = ranked();
  const std::size_t kept = std::min(count / 2, known.size());
  std::vector<Feature> chosen;
  for (std::size_t at = 0; at < kept; ++at) chosen.push_back(*known[at]);

  const auto total = [&](const std::vector<std::int32_t>& columns) {
    return std::accumulate(columns.begin(), columns.end(), 0.0,
                           [&](double sum, std::int32_t column) { return sum + 1 + column_credit_[column]; });
  };
  const double for_levels = pairs_levels_ ? total(set_.paired_columns()) : 0;
  const double for_numbers = numeric_.size() > 1 ? total(numeric_) : 0;
  const auto draw = [&](RandomKey own) {
    // Each derived feature slows prediction, so the more a model has, the likelier it is to take one again.
    if (own[4].below(settings_.most_derived_features) < known.size())
      return *known[own[5].below(known.size())];
    if (own[0].uniform() * (for_levels + for_numbers) < for_levels) return draw_level_pair(own[1]);
    if (kept > 0 && own[2].uniform() < 0.5) {
      // The better of two.
      const Feature& parent = chosen[std::min(own[3].below(kept), own[6].below(kept))];
      if (is_sum(parent) && parent.columns.size() < kMostSummedColumns)
        return draw_longer_sum(parent, own[1]);
    }
    return draw_arithmetic(own[1]);
  };
  for (std::size_t attempt = 0; attempt < 3 * count && chosen.size() < count; ++attempt) {
    Feature shell = draw(key[attempt]);
    if (shell.distinct_columns().size() == shell.columns.size() &&
        std::ranges::find(chosen, shell) == chosen.end())
      chosen.push_back(std::move(shell));
  }
  return chosen;
}

std::vector<TrainingFeature> FeatureSearch::features_for(Team& team, std::int32_t stage) {
  const std::vector<Feature> shells = choose(RandomKey(~settings_.seed)[stage]);
  if (statistics_.size() * set_.data().training_rows() * 16 > kMostKeptStatisticBytes)
    std::erase_if(statistics_,
                  [&](const auto& entry) { return std::ranges::find(shells, entry.first) == shells.end(); });
  std::vector<decltype(statistics_)::iterator> missing;
  for (const Feature& shell : shells) {
    if (shell.kind != FeatureKind::pair_lookup) continue;
    if (const auto [place, is_new] = statistics_.try_emplace(shell); is_new) missing.push_back(place);
  }
  for_each_exchanging(team, set_.data().communicator(), missing.size(), [&](std::size_t at, int) {
    missing[at]->second = set_.pair_statistics(missing[at]->first);
  });
  std::vector<TrainingFeature> features;
  for (const Feature& shell : shells) {
    if (shell.kind != FeatureKind::pair_lookup) {
      features.push_back({shell});
    } else if (features.size() < 3 * shells.size() + 32) {
      features.insert(features.end(), statistics_[shell].begin(), statistics_[shell].end());
    }
  }
  return features;
}

}  // namespace boscage

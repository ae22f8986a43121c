#include "boost/feature_plan.h"

#include <algorithm>
#include <iterator>
#include <numeric>

#include "contents/content_features.h"
#include "data/category_statistics.h"
#include "data/role.h"
#include "data/target_summary.h"
#include "tree/split.h"

namespace boscage {
namespace {

// Only the most frequent classes get statistics, so that the number of features stays in hand.
constexpr std::size_t kMostStatistics = 32;

std::vector<std::vector<float>> statistic_targets(Team& team, const Dataset& data, const Loss& loss) {
  // Several quantiles share one target.
  const std::size_t count = loss.link() == Link::sorted ? 1 : std::min(loss.outputs(), kMostStatistics);
  std::vector<std::vector<float>> targets(count, std::vector<float>(data.rows()));
  if (loss.link() == Link::softmax) {
    const std::vector<double> shares = class_shares(team, data, loss.targets(), loss.outputs());
    std::vector<std::size_t> classes(shares.size());
    std::iota(classes.begin(), classes.end(), 0);
    std::ranges::stable_sort(classes, std::greater{}, [&](std::size_t code) { return shares[code]; });
    team.for_each(targets.size(), [&](std::size_t at, int) {
      data.for_each_training_row([&](std::size_t row) {
        const double is_in_class = loss.targets()[row] == static_cast<double>(classes[at]) ? 1 : 0;
        targets[at][row] = static_cast<float>(is_in_class - shares[classes[at]]);
      });
    });
    return targets;
  }
  for (std::size_t output = 0; output < targets.size(); ++output) {
    const double* values = loss.targets() + output * data.rows();
    const TargetSummary summary = summarise_target(team, data, values);
    if (summary.highest == summary.lowest) continue;
    data.for_each_training_row([&](std::size_t row) {
      targets[output][row] =
          static_cast<float>((values[row] - summary.mean) / (summary.highest - summary.lowest));
    });
  }
  return targets;
}

std::vector<TrainingFeature> fit_contents(Team& team, const Loss& loss, const std::int64_t* groups,
                                          const std::uint8_t* roles, RandomKey key) {
  const Dataset& data = loss.data();
  std::vector<std::uint8_t> folds(data.rows(), kRidgeFolds);
  for (const Block& block : data.blocks()) {
    for (std::size_t at = 0; at < block.rows && !block.is_validation; ++at) {
      const std::size_t row = block.first + at;
      if (role_of(roles, row) == kTrains)
        folds[row] = key[groups != nullptr ? groups[row] : block.first_id + at].below(kRidgeFolds);
    }
  }
  std::vector<std::vector<Gradient>> responses;
  for (const std::vector<float>& target : statistic_targets(team, data, loss)) {
    std::ranges::transform(target, std::back_inserter(responses.emplace_back()),
                           [](float value) { return Gradient{-value, 1}; });
  }
  return content_features(team, {data, folds, {responses.begin(), responses.end()}});
}

}  // namespace

// Sets of levels are fitted freely, which takes several rows for each level.
bool is_split_by_sets(std::size_t levels, std::size_t rows) {
  return levels <= 4 || (levels <= kMaxSetLevels && 8 * levels <= rows);
}

std::vector<TrainingFeature> make_features(Team& team, const Loss& loss, const FeaturePlan& plan,
                                           const std::int64_t* groups, const std::uint8_t* roles) {
  const Dataset& data = loss.data();
  std::vector<TrainingFeature> features;
  std::vector<std::array<std::int32_t, 2>> summarised;
  for (const std::int32_t column : data.filled_columns()) {
    const std::int32_t levels = data.level_counts()[column];
    if (is_split_by_sets(levels, data.training_rows())) {
      features.push_back({{levels > 0 ? FeatureKind::category : FeatureKind::numeric, {column}}});
    } else {
      summarised.push_back({column, -1});
    }
  }
  for (const auto& [kind, column, other] : plan.numeric_pairs) {
    features.push_back({{static_cast<FeatureKind>(kind), {column, other}}});
    features.back().feature.validate(data.columns());
  }
  if (has_contents(data))
    std::ranges::move(fit_contents(team, loss, groups, roles, RandomKey(plan.seed)),
                      std::back_inserter(features));
  summarised.insert(summarised.end(), plan.category_pairs.begin(), plan.category_pairs.end());
  if (summarised.empty()) return features;

  const CategoryStatistics statistics(data, statistic_targets(team, data, loss), groups, roles,
                                      RandomKey(plan.seed));
  std::vector<std::vector<TrainingFeature>> made(summarised.size());
  for_each_exchanging(team, data.communicator(), made.size(), [&](std::size_t at, int) {
    made[at] = statistics.features(summarised[at][0], summarised[at][1]);
  });
  for (auto& some : made) std::ranges::move(some, std::back_inserter(features));
  return features;
}

}  // namespace boscage

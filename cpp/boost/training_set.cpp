#include "boost/training_set.h"

#include <algorithm>
#include <iterator>

#include "base/require.h"
#include "boost/best_constant.h"
#include "boost/feature_search.h"
#include "boost/level_statistics.h"
#include "boost/replay.h"
#include "boost/tree_fitter.h"
#include "contents/content_features.h"

namespace boscage {
namespace {

static_assert(InnerFolds::kCount == kRidgeFolds);

// Past this, a column has one statistic for each response and not two.
constexpr std::size_t kMostResponsesTwice = 8;
constexpr double kPilotRows = 20'000;

void append(std::vector<TrainingFeature>& to, std::vector<TrainingFeature> from) {
  std::ranges::move(from, std::back_inserter(to));
}

// A short run of small trees takes out what the plain features explain, and too little of any one row's noise
// to pass it on to the other rows of its level.
void boost_pilot(Team& team, const FeatureSet& features, const Loss& loss, RowState& rows) {
  BoostSettings settings;
  settings.learning_rate = 0.4;
  settings.subsample = std::min(kPilotRows / static_cast<double>(loss.data().training_rows()), 1.0);
  settings.vector_leaves = true;
  settings.styles[0].max_depth = 4;
  settings.styles[0].min_samples_leaf = 30;
  settings.styles[0].l2_regularization = 1;
  TreeFitter fitter(features, loss, settings, rows);
  for (std::int32_t round = 0; round < 12; ++round) fitter.fit_round(team, round);
}

}  // namespace

TrainingSet::TrainingSet(Team& team, const Loss& loss, const FeaturePlan& plan, const Extras& extras)
    : loss_(loss),
      offsets_(extras.offsets),
      earlier_(extras.earlier),
      features_(team, loss.data(), plain_features(loss.data(), plan), plan.max_bins) {
  std::vector<TrainingFeature> fitted = fit_features(team, plan, extras);
  if (earlier_) {
    require(earlier_->outputs() == loss.outputs() && earlier_->link() == loss.link() &&
                earlier_->columns() == data().columns(),
            "warm_start needs the loss and the outputs of the first fit");
    std::vector<TrainingFeature> known = fitted;
    for (const Feature& feature : earlier_->features()) {
      if (feature.kind == FeatureKind::pair_lookup && folds_ &&
          std::ranges::find(known, feature, &TrainingFeature::feature) == known.end())
        append(known, pair_statistics(shell_of(feature)));
    }
    earlier_scores_ = replay(team, data(), *earlier_, offsets_, known);
  }
  features_.add(team, std::move(fitted));
}

std::vector<TrainingFeature> TrainingSet::fit_features(Team& team, const FeaturePlan& plan,
                                                       const Extras& extras) {
  std::vector<std::int32_t> many_levels;
  for (std::int32_t column = 0; column < std::ssize(data().level_counts()); ++column) {
    const std::int32_t levels = data().level_counts()[column];
    if (!has_few_levels(levels, data().training_rows())) many_levels.push_back(column);
    if (plan.category_pairs && levels > kHandfulOfLevels) paired_columns_.push_back(column);
  }
  if (many_levels.empty() && paired_columns_.empty() && !has_contents(data())) return {};
  const RandomKey key(plan.seed);
  const InnerFolds& folds = folds_.emplace(data(), extras.groups, extras.roles, key);
  RowState rows(team, loss_, extras.roles);
  rows.reset(team, best_constant(team, features_, loss_, offsets_, rows), offsets_);
  std::vector<Response> responses = unexplained_ = working_responses(team, loss_, rows, key[0]);
  if (!features_.usable().empty() && responses.size() <= kMostResponsesTwice) {
    boost_pilot(team, features_, loss_, rows);
    unexplained_ = working_responses(team, loss_, rows, key[0]);
    responses.insert(responses.end(), unexplained_.begin(), unexplained_.end());
  }

  std::vector<TrainingFeature> fitted;
  if (has_contents(data())) {
    std::vector<std::span<const Gradient>> gradients;
    gradients.reserve(responses.size());
    for (const Response& response : responses) gradients.emplace_back(response.gradients);
    fitted = content_features(team, {data(), folds.of_rows(), gradients});
  }
  std::vector<std::vector<TrainingFeature>> made(many_levels.size());
  for_each_exchanging(team, data().communicator(), made.size(), [&](std::size_t at, int) {
    const Levels levels = find_levels(data(), folds, {FeatureKind::lookup, {many_levels[at]}});
    const std::vector<std::int64_t> counts = count_rows(data(), folds, levels);
    made[at] = level_subsets(many_levels[at], counts);
    made[at].push_back(level_counts(data(), folds, levels, counts));
    append(made[at], level_effects(loss_, folds, levels, responses));
  });
  for (auto& some : made) append(fitted, std::move(some));
  return fitted;
}

std::vector<TrainingFeature> TrainingSet::pair_statistics(const Feature& shell) const {
  const InnerFolds& folds = folds_.value();
  const Levels levels = find_levels(data(), folds, shell);
  std::vector<TrainingFeature> made = level_effects(loss_, folds, levels, unexplained_);
  if (!made.empty() && shell.values.empty())
    made.push_back(level_counts(data(), folds, levels, count_rows(data(), folds, levels)));
  return made;
}

}  // namespace boscage

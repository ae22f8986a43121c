#include "boost/trainer.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <utility>

#include "boost/best_constant.h"
#include "boost/linear_start.h"

namespace boscage {

Trainer::Trainer(Team& team, const TrainingSet& set, BoostSettings settings, const std::uint8_t* roles,
                 Metric metric)
    : set_(set),
      settings_(std::move(settings)),
      first_round_(set.earlier() != nullptr ? static_cast<std::int32_t>(set.earlier()->rounds()) : 0),
      rows_(team, set.loss(), roles),
      base_scores_(set.earlier() != nullptr || settings_.starts_from_zero
                       ? std::vector<double>(set.loss().outputs())
                       : best_constant(team, set.features(), set.loss(), set.offsets(), rows_)),
      search_(set, settings_),
      fitter_(set.features(), set.loss(), settings_, rows_),
      held_out_(set.loss(), rows_, std::move(metric)) {
  if (set.earlier() != nullptr) past_stages_.add(set.earlier()->features(), set.earlier()->trees());
  rows_.reset(team, base_scores_, set.offsets());
  if (first_round_ == 0 && settings_.linear_start) trees_ = fit_linear_start(team, set, settings_, rows_);
  held_out_.copy_scores(team, held_out_scores_);
  // A new model keeps at least one round; a continued one keeps only rounds that improve on it.
  if (first_round_ == 0 || rows_.weights().held_out == 0) return;
  least_badness_ = progress_badness_ = held_out_.judge(team) * (held_out_.higher_is_better() ? -1 : 1);
}

void Trainer::take_advice(const Forest& adviser) {
  if (search_.has_stages()) search_.adopt(adviser);
}

// A warm start first catches up on the stages of the earlier model.
void Trainer::begin_stage(Team& team, std::int32_t round) {
  past_stages_.add(features().features(), std::exchange(trees_, {}));
  const std::vector<Tree>& past = past_stages_.trees();
  const auto start_of = [&](std::int32_t stage) {
    return std::ranges::lower_bound(past, stage * settings_.stage_rounds, {}, &Tree::round);
  };
  for (; stage_ < round / settings_.stage_rounds; ++stage_)
    search_.credit({start_of(stage_), start_of(stage_ + 1)}, past_stages_.features());
  fitter_.focus(search_.chances());
  if (!search_.has_candidates()) return;
  std::vector<TrainingFeature> derived = search_.features_for(team, stage_);
  const auto count = static_cast<std::int32_t>(derived.size());
  const std::optional<FeatureSet> earlier = std::move(stage_features_);
  stage_features_.emplace(set_.features()).add(team, std::move(derived), earlier ? &*earlier : nullptr);
  fitter_.use(features(), count);
}

void Trainer::boost(Team& team) {
  const std::int32_t round = first_round_ + static_cast<std::int32_t>(rounds());
  if (search_.has_stages() && (rounds() == 0 || round % settings_.stage_rounds == 0))
    begin_stage(team, round);
  std::vector<Tree> trees = fitter_.fit_round(team, round);
  if (rows_.weights().held_out > 0) held_out_metrics_.push_back(held_out_.judge(team));
  std::ranges::move(trees, std::back_inserter(trees_));
  training_losses_.push_back(rows_.mean_losses().training);
  judge_round(team);
}

void Trainer::judge_round(Team& team) {
  const bool stops_early = settings_.n_iter_no_change > 0 && !held_out_metrics_.empty();
  if (rounds() <= least_rounds_) least_badness_ = progress_badness_ = HUGE_VAL;
  const double badness = stops_early ? held_out_metrics_.back() * (held_out_.higher_is_better() ? -1 : 1) : 0;
  if (!stops_early || badness < least_badness_) {
    least_badness_ = badness;
    kept_rounds_ = rounds();
    held_out_.copy_scores(team, held_out_scores_);
  }
  if (!stops_early || badness < progress_badness_ - settings_.tol) {
    progress_badness_ = badness;
    progress_round_ = rounds();
  }
}

void Trainer::go_on_to(std::size_t rounds) {
  least_rounds_ = std::max(rounds, this->rounds() + 1);
  progress_round_ = this->rounds();
}

std::int64_t Trainer::rounds_left() const {
  const auto stalled = static_cast<std::int64_t>(rounds() - progress_round_);
  const std::int64_t planned = settings_.n_estimators - first_round_ - std::ssize(training_losses_);
  const bool stops_early = settings_.n_iter_no_change > 0 && rows_.weights().held_out > 0;
  return std::max<std::int64_t>(
      stops_early ? std::min(planned, settings_.n_iter_no_change - stalled) : planned, 0);
}

Forest Trainer::forest(std::size_t rounds) const {
  const Forest* earlier = set_.earlier();
  ForestBuilder builder;
  const auto add_kept = [&](const std::vector<Feature>& features, const std::vector<Tree>& trees) {
    const auto last =
        std::ranges::lower_bound(trees, first_round_ + static_cast<std::int64_t>(rounds), {}, &Tree::round);
    builder.add(features, {trees.begin(), last});
  };
  add_kept(past_stages_.features(), past_stages_.trees());
  add_kept(features().features(), trees_);
  return std::move(builder).finish(
      set_.data().columns(), earlier != nullptr ? earlier->base_scores() : base_scores_, set_.loss().link());
}

void advance(Team& team, std::span<Trainer* const> trainers, std::size_t rounds, double seconds) {
  std::atomic<double> deadline = clock_seconds() + seconds;
  std::atomic<std::size_t> unfinished = trainers.size();
  const auto run = [&](std::size_t index, Team& own) {
    Trainer& trainer = *trainers[index];
    // Every trainer makes some progress, however short the time.
    while (trainer.rounds() < rounds && !trainer.is_finished()) {
      trainer.boost(own);
      if (!trainer.is_finished() && clock_seconds() >= deadline) return;
    }
    // Threads that would now be idle are dealt out afresh by the next call.
    if (--unfinished < static_cast<std::size_t>(team.size()))
      deadline = std::min<double>(deadline, clock_seconds());
  };
  trainers.size() == 1 ? run(0, team) : team.divide(trainers.size(), run);
}

}  // namespace boscage

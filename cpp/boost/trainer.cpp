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
      held_out_(set.loss(), rows_, std::move(metric)),
      stopping_(settings_, set.loss(), rows_.weights().held_out, held_out_.higher_is_better()) {
  if (set.earlier() != nullptr) past_stages_.add(set.earlier()->features(), set.earlier()->trees());
  rows_.reset(team, base_scores_, set.offsets());
  if (first_round_ == 0 && settings_.linear_start) trees_ = fit_linear_start(team, set, settings_, rows_);
  held_out_.copy_scores(team, own_scores_);
  if (set.loss().parts() > 1) shared_scores_ = own_scores_;
  stopping_.start(held_out_.judge(team, first_round_ > 0), first_round_ > 0);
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
  std::optional<FeatureSet> earlier = std::move(stage_features_);
  stage_features_.emplace(set_.features()).add(team, std::move(derived), earlier ? &*earlier : nullptr);
  fitter_.use(features(), count);
}

void Trainer::boost(Team& team) {
  const std::int32_t round = first_round_ + static_cast<std::int32_t>(rounds());
  if (search_.has_stages() && (rounds() == 0 || round % settings_.stage_rounds == 0))
    begin_stage(team, round);
  std::ranges::move(fitter_.fit_round(team, round), std::back_inserter(trees_));
  stopping_.record(held_out_.judge(team, true));
  std::vector<bool> is_best(outputs());
  for (std::size_t at = 0; at < outputs(); ++at) is_best[at] = stopping_.own_round(at) == rounds();
  held_out_.copy_scores(team, own_scores_, is_best);
  if (stopping_.shared_round() == rounds()) held_out_.copy_scores(team, shared_scores_);
}

std::vector<double> Trainer::held_out_scores() const {
  std::vector<double> scores = own_scores_;
  for (std::size_t output = 0; output < outputs(); ++output) {
    if (stopping_.kept_rounds(output) == stopping_.own_round(output)) continue;
    for (std::size_t at = output; at < scores.size(); at += outputs()) scores[at] = shared_scores_[at];
  }
  return scores;
}

std::int64_t Trainer::rounds_left() const {
  const std::int64_t planned = settings_.n_estimators - first_round_ - static_cast<std::int64_t>(rounds());
  return std::max<std::int64_t>(std::min(planned, stopping_.patience_left()), 0);
}

Forest Trainer::forest(std::size_t rounds) const {
  const Forest* earlier = set_.earlier();
  ForestBuilder builder;
  const auto add_kept = [&](const std::vector<Feature>& features, const std::vector<Tree>& trees) {
    std::vector<Tree> kept;
    for (const Tree& tree : trees) {
      std::vector<bool> keeps(tree.width);
      for (std::size_t k = 0; k < keeps.size(); ++k)
        keeps[k] = std::cmp_less(tree.round - first_round_,
                                 std::min(rounds, stopping_.kept_rounds(tree.output + k)));
      if (std::ranges::count(keeps, true) == 0) continue;
      std::vector<double>& values = kept.emplace_back(tree).values;
      for (std::size_t at = 0; at < values.size(); ++at)
        values[at] = keeps[at % keeps.size()] ? values[at] : 0;
    }
    builder.add(features, std::move(kept));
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

#include "boost/trainer.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/require.h"
#include "model/forest_builder.h"

namespace boscage {

Trainer::Trainer(Team& team, const TrainingSet& set, BoostSettings settings, const Start& start)
    : set_(set),
      settings_(std::move(settings)),
      earlier_(start.forest),
      first_round_(earlier_ ? static_cast<std::int32_t>(earlier_->rounds()) : 0),
      rows_(team, set.data(), set.loss(), start.is_held_out),
      fitter_(set, settings_, rows_),
      base_scores_(set.loss().outputs()) {
  const std::size_t outputs = base_scores_.size();
  if (earlier_) {
    require(
        earlier_->outputs() == outputs && earlier_->link() == set.loss().link() && start.scores != nullptr,
        "warm_start needs the loss and the outputs of the first fit");
  } else if (!settings_.starts_from_zero) {
    base_scores_ = set.loss().best_constant(team, rows_.is_held_out());
  }
  rows_.evaluate(team, [&](std::size_t index, int) {
    const Block& block = set.data().blocks()[index];
    for (std::size_t output = 0; output < outputs; ++output) {
      for (std::size_t row = block.first; row < block.first + block.rows; ++row) {
        rows_.scores(output)[row] =
            base_scores_[output] + (start.scores != nullptr ? start.scores[row * outputs + output] : 0);
      }
    }
  });
  // A new model keeps at least one round; a continued one keeps only rounds that improve on it.
  if (first_round_ > 0 && rows_.has_held_out()) best_loss_ = progress_loss_ = rows_.held_out_loss();
}

void Trainer::boost(Team& team) {
  std::vector<Tree> trees = fitter_.fit_round(team, first_round_ + static_cast<std::int32_t>(rounds()));
  std::ranges::move(trees, std::back_inserter(trees_));
  training_losses_.push_back(rows_.training_loss());
  if (rows_.has_held_out()) held_out_losses_.push_back(rows_.held_out_loss());
  judge_round();
}

void Trainer::judge_round() {
  if (settings_.n_iter_no_change == 0 || !rows_.has_held_out()) {
    kept_rounds_ = progress_round_ = rounds();
    return;
  }
  const double loss = held_out_losses_.back();
  if (loss < best_loss_) {
    best_loss_ = loss;
    kept_rounds_ = rounds();
  }
  if (loss < progress_loss_ - settings_.tol) {
    progress_loss_ = loss;
    progress_round_ = rounds();
  }
}

bool Trainer::is_finished() const {
  const auto stalled = static_cast<std::int32_t>(rounds() - progress_round_);
  return first_round_ + std::ssize(training_losses_) >= settings_.n_estimators ||
         (stalled > 0 && stalled >= settings_.n_iter_no_change);
}

Forest Trainer::forest() const {
  ForestBuilder builder;
  if (earlier_) builder.add(earlier_->features(), earlier_->trees());
  const auto is_kept = [&](const Tree& tree) {
    return static_cast<std::size_t>(tree.round - first_round_) < kept_rounds_;
  };
  builder.add(set_.features(), {trees_.begin(), std::ranges::partition_point(trees_, is_kept)});
  return std::move(builder).finish(set_.data().columns(), earlier_ ? earlier_->base_scores() : base_scores_,
                                   set_.loss().link());
}

void advance(Team& team, std::span<Trainer* const> trainers, std::size_t rounds, double seconds,
             bool side_by_side) {
  const auto started = std::chrono::steady_clock::now();
  const auto has_time = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count() < seconds;
  };
  const auto run = [&](Trainer& trainer, Team& helpers) {
    // Every trainer makes some progress, however short the time.
    while (trainer.rounds() < rounds && !trainer.is_finished()) {
      trainer.boost(helpers);
      if (!has_time()) break;
    }
  };
  if (!side_by_side) {
    for (Trainer* trainer : trainers) run(*trainer, team);
    return;
  }
  team.for_each(trainers.size(), [&](std::size_t index, int) {
    Team alone;
    run(*trainers[index], alone);
  });
}

}  // namespace boscage

// Boosts one model, a round at a time, and decides when to stop.
#pragma once

#include <chrono>
#include <memory>
#include <span>
#include <vector>

#include "boost/tree_fitter.h"
#include "model/forest.h"

namespace boscage {

// Where a fit starts from. Any of these may be null.
struct Start {
  const std::uint8_t* is_held_out = nullptr;
  // An earlier model to continue, with its raw scores as rows x outputs.
  std::shared_ptr<const Forest> forest{};
  const double* scores = nullptr;
};

class Trainer {
 public:
  Trainer(Team& team, const TrainingSet& set, BoostSettings settings, const Start& start);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  void boost(Team& team);
  bool is_finished() const;

  // Rounds, and losses after each round, do not count those of a continued model.
  std::size_t rounds() const { return training_losses_.size(); }
  // With early stopping, the rounds up to the best held-out loss; otherwise all.
  std::size_t kept_rounds() const { return kept_rounds_; }
  const std::vector<double>& training_losses() const { return training_losses_; }
  const std::vector<double>& held_out_losses() const { return held_out_losses_; }

  // The model after the kept rounds.
  Forest forest() const;

 private:
  void judge_round();

  const TrainingSet& set_;
  BoostSettings settings_;
  std::shared_ptr<const Forest> earlier_;
  std::int32_t first_round_;
  RowState rows_;
  TreeFitter fitter_;
  std::vector<double> base_scores_;
  std::vector<Tree> trees_;
  std::vector<double> training_losses_;
  std::vector<double> held_out_losses_;
  std::size_t kept_rounds_ = 0;
  double best_loss_ = HUGE_VAL;
  // The last round that beat the one before it by more than `tol`.
  std::size_t progress_round_ = 0;
  double progress_loss_ = HUGE_VAL;
};

// Boosts each trainer until it has `rounds` rounds or is finished, or until `seconds` have passed. With
// `side_by_side` each thread takes whole trainers, which small data needs to keep many threads busy.
void advance(Team& team, std::span<Trainer* const> trainers, std::size_t rounds, double seconds,
             bool side_by_side);

}  // namespace boscage

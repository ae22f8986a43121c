// A model's scores by round, and from them when it stops and which rounds it keeps.
//
// A loss may have several parts, such as targets. They share a best round, which pools their evidence. But a
// part that is clearly better at a round of its own keeps that one, so that a noisy target neither stops the
// others nor is overfitted for their sake.
#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "boost/boost_settings.h"
#include "loss/loss.h"

namespace boscage {

class Stopping {
 public:
  Stopping(const BoostSettings& settings, const Loss& loss, double held_out_weight, bool higher_is_better);

  // A score is a part's training loss, and its stopping metric on the held-out rows if there are any.
  // A new model keeps at least one round; a continued one keeps only rounds that improve on its start.
  void start(std::span<const ByRole> scores, bool is_continued);
  void record(std::span<const ByRole> scores);
  // Forgets the best round so far: the next one is the best that comes after `rounds` rounds or more.
  void go_on_to(std::size_t rounds);

  // Rounds do not count those of a continued model.
  std::size_t rounds() const { return parts_[0].scores.size() - 1; }
  // Unless the held-out metric improves again.
  std::int64_t patience_left() const;
  // An output keeps one of these two rounds. Either can only move to the latest round.
  std::size_t shared_round() const { return shared_round_; }
  std::size_t own_round(std::size_t output) const { return part_of(output).best; }
  std::size_t kept_rounds(std::size_t output) const { return part_of(output).kept; }
  std::size_t kept_rounds() const;
  // The last round from which a warm start would stop where this model will.
  std::size_t progress_round() const;

  std::vector<double> training_losses() const { return curve(&ByRole::training); }
  std::vector<double> held_out_metrics() const;

 private:
  struct Part {
    std::vector<ByRole> scores;  // at the start, and after each round
    std::size_t best = 0;
    std::size_t kept = 0;
    double progress_badness = HUGE_VAL;
  };

  const Part& part_of(std::size_t output) const { return parts_[parts_.size() > 1 ? output : 0]; }
  bool stops_early() const { return settings_.n_iter_no_change > 0 && held_out_rows_ > 0; }
  // The metric, with its sign turned if higher is better.
  double badness(const Part& part, std::size_t round) const { return sign_ * part.scores[round].held_out; }
  double regret(const Part& part, std::size_t round) const;
  void keep_wanted_rounds();
  void keep_best_rounds(bool forgets);
  void note_progress(bool forgets);
  std::vector<double> curve(double ByRole::* role) const;

  const BoostSettings& settings_;
  double held_out_rows_;
  bool is_likelihood_;
  // The regret at which a part leaves the shared round. Among many, some would reach a fixed one by chance.
  double clear_gain_;
  double sign_;
  std::vector<Part> parts_;
  std::size_t shared_round_ = 0;
  std::size_t least_rounds_ = 0;
  // The last round that beat the one before it by more than `tol`.
  std::size_t progress_round_ = 0;
};

}  // namespace boscage

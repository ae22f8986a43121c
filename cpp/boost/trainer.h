// Boosts one model, a round at a time, and decides when to stop.
#pragma once

#include <span>
#include <vector>

#include "boost/feature_search.h"
#include "boost/held_out.h"
#include "boost/stopping.h"
#include "boost/tree_fitter.h"
#include "model/forest.h"
#include "model/forest_builder.h"

namespace boscage {

class Trainer {
 public:
  Trainer(Team& team, const TrainingSet& set, BoostSettings settings, const std::uint8_t* roles = nullptr,
          Metric metric = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  // Before the first round: starts the search for features where another model of the table ended it.
  void take_advice(const Forest& adviser);
  void boost(Team& team);
  bool is_finished() const { return rounds_left() == 0; }
  // Unless the held-out metric improves again.
  std::int64_t rounds_left() const;
  void go_on_to(std::size_t rounds) { stopping_.go_on_to(rounds); }

  // Rounds do not count those of a continued model.
  std::size_t rounds() const { return stopping_.rounds(); }
  const Stopping& stopping() const { return stopping_; }

  std::size_t outputs() const { return set_.loss().outputs(); }
  // With that many of the new rounds, or for an output as many as it keeps.
  Forest forest(std::size_t rounds) const;
  // The raw scores of the held-out rows after the kept rounds, as rows x outputs.
  std::vector<double> held_out_scores() const;

 private:
  void begin_stage(Team& team, std::int32_t round);
  const FeatureSet& features() const { return stage_features_ ? *stage_features_ : set_.features(); }

  const TrainingSet& set_;
  BoostSettings settings_;
  std::int32_t first_round_;
  RowState rows_;
  std::vector<double> base_scores_;
  FeatureSearch search_;
  std::optional<FeatureSet> stage_features_;  // if it has derived ones
  TreeFitter fitter_;
  HeldOut held_out_;
  ForestBuilder past_stages_;  // those of a continued model too
  std::vector<Tree> trees_;    // of this stage
  std::int32_t stage_ = 0;
  Stopping stopping_;
  // Of the held-out rows, at the rounds that Stopping chooses between.
  std::vector<double> own_scores_;
  std::vector<double> shared_scores_;
};

// Boosts each trainer until it has `rounds` rounds or is finished, or until `seconds` have passed. They run
// side by side and share the threads, so the call may also end when one finishes. Trainers that exchange sums
// with other workers must be advanced one at a time.
void advance(Team& team, std::span<Trainer* const> trainers, std::size_t rounds, double seconds);

}  // namespace boscage

// What the models of one fit share: rows, targets, features and their bins.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "boost/feature_plan.h"
#include "data/binned_matrix.h"
#include "data/ranked_matrix.h"
#include "engine/engine.h"
#include "loss/loss.h"
#include "model/forest.h"

namespace boscage {

// What a fit may be given beside rows and targets. Any of these may be null.
struct Extras {
  // Rows of one group never see each other's targets through category statistics.
  const std::int64_t* groups = nullptr;
  // Only rows whose role is to train add to category statistics.
  const std::uint8_t* roles = nullptr;
  // Rows x outputs, added to every raw score.
  const double* offsets = nullptr;
  // A model to continue.
  std::shared_ptr<const Forest> earlier{};
};

class TrainingSet {
 public:
  // The loss, its data and the offsets must outlive this.
  TrainingSet(Team& team, const Loss& loss, const FeaturePlan& plan, const Extras& extras = {});

  const Dataset& data() const { return loss_.data(); }
  const Loss& loss() const { return loss_; }
  const std::vector<Feature>& features() const { return features_; }
  const Forest* earlier() const { return earlier_.get(); }
  // What the rows score before any new tree or constant, as rows x outputs; null for zeros.
  const double* offsets() const { return earlier_ ? earlier_scores_.data() : offsets_; }
  // Null with exact splits.
  const BinnedMatrix* binned() const { return binned_ ? &*binned_ : nullptr; }
  std::unique_ptr<Engine> make_engine() const;

 private:
  const Loss& loss_;
  const double* offsets_;
  std::shared_ptr<const Forest> earlier_;
  std::vector<double> earlier_scores_;
  std::vector<Feature> features_;
  std::optional<BinnedMatrix> binned_;
  std::optional<RankedMatrix> ranked_;
};

}  // namespace boscage

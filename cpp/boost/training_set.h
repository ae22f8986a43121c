// What the models of one fit share: rows, targets, features and their bins.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "boost/cross_fit.h"
#include "boost/feature_plan.h"
#include "boost/feature_set.h"
#include "model/forest.h"

namespace boscage {

// What a fit may be given beside rows and targets. Any of these may be null.
struct Extras {
  // Rows of one group never see each other's targets through fitted features.
  const std::int64_t* groups = nullptr;
  // Only rows whose role is to train add to fitted features.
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
  const FeatureSet& features() const { return features_; }
  const Forest* earlier() const { return earlier_.get(); }
  // What the rows score before any new tree or constant, as rows x outputs; null for zeros.
  const double* offsets() const { return earlier_ ? earlier_scores_.data() : offsets_; }

  // The columns whose levels may be paired with another column.
  const std::vector<std::int32_t>& paired_columns() const { return paired_columns_; }
  // The statistics of a `pair_lookup` without its table, whose first column is one of those.
  std::vector<TrainingFeature> pair_statistics(const Feature& shell) const;

 private:
  std::vector<TrainingFeature> fit_features(Team& team, const FeaturePlan& plan, const Extras& extras);

  const Loss& loss_;
  const double* offsets_;
  std::shared_ptr<const Forest> earlier_;
  std::vector<double> earlier_scores_;
  FeatureSet features_;
  std::vector<std::int32_t> paired_columns_;
  std::optional<InnerFolds> folds_;
  std::vector<Response> unexplained_;  // by the plain features
};

}  // namespace boscage

// The features that trees may split on, in the form that an engine takes.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "data/binned_matrix.h"
#include "data/ranked_matrix.h"
#include "engine/engine.h"

namespace boscage {

// Orders features that have no fitted table.
struct ByDefinition {
  bool operator()(const Feature& a, const Feature& b) const;
};

// A copy shares the bins of the original, so each model can add features of its own.
class FeatureSet {
 public:
  // `max_bins` is 0 for exact splits.
  FeatureSet(Team& team, const Dataset& data, std::vector<TrainingFeature> features, int max_bins);

  // Those that `earlier` has too are not binned again. This set takes over the edges that it remembers.
  void add(Team& team, std::vector<TrainingFeature> features, FeatureSet* earlier = nullptr);

  const std::vector<Feature>& features() const { return features_; }
  const std::vector<std::int32_t>& usable() const;
  // Whether its values differ, and not only in being missing.
  bool has_cuts(std::int32_t feature) const;
  // A threshold with about this share of such a feature's bins below it.
  double cut(std::int32_t feature, double share) const;
  // The most codes that a feature split by sets has.
  std::size_t most_codes() const { return most_codes_; }
  // Null with exact splits.
  const BinnedMatrix* binned() const { return binned_ ? &*binned_ : nullptr; }

  std::unique_ptr<Engine> make_engine() const;

 private:
  KnownBins known_bins(const Feature& feature, const FeatureSet& earlier) const;
  void keep(std::vector<TrainingFeature> features);

  const Dataset& data_;
  std::vector<Feature> features_;
  std::size_t most_codes_ = 0;
  std::optional<BinnedMatrix> binned_;
  std::optional<RankedMatrix> ranked_;
  // Features of arithmetic often return after some stages, and their edges take long to find.
  std::map<Feature, BinEdges, ByDefinition> past_edges_;
};

}  // namespace boscage

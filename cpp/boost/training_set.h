// What the models of one fit share: rows, targets, features and their bins.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/fields.h"
#include "data/binned_matrix.h"
#include "data/ranked_matrix.h"
#include "engine/row_engine.h"
#include "loss/loss.h"

namespace boscage {

// Which features to make of the columns. Each numeric column is one, and each categorical column is split
// by sets if it has few levels, and otherwise stands as its statistics.
struct FeaturePlan {
  std::int32_t max_bins = kMaxBins;  // 0 for exact splits
  bool statistics_for_all = false;   // also for columns that are split by sets
  std::vector<std::array<std::int32_t, 2>> category_pairs;
  std::vector<std::array<std::int32_t, 3>> numeric_pairs;  // a FeatureKind and two columns
  std::uint64_t seed = 0;

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(max_bins), BOSCAGE_FIELD(statistics_for_all), BOSCAGE_FIELD(category_pairs);
    BOSCAGE_FIELD(numeric_pairs), BOSCAGE_FIELD(seed);
  }
};

class TrainingSet {
 public:
  // `data` and `loss` must outlive this. Rows with the same `groups` value, if given, never see each other's
  // targets through category statistics.
  TrainingSet(Team& team, const Dataset& data, const Loss& loss, const FeaturePlan& plan,
              const std::int64_t* groups = nullptr);

  const Dataset& data() const { return data_; }
  const Loss& loss() const { return loss_; }
  const std::vector<Feature>& features() const { return features_; }
  std::unique_ptr<RowEngine> make_engine() const;

 private:
  const Dataset& data_;
  const Loss& loss_;
  std::vector<Feature> features_;
  std::optional<BinnedMatrix> binned_;
  std::optional<RankedMatrix> ranked_;
};

}  // namespace boscage

// The values that bin edges are chosen from.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/team.h"
#include "data/training_feature.h"

namespace boscage {

// Up to about 131,072 of a feature's non-zero values, its extremes, and one entry for all its zeros.
// Sampling the non-zeros alone keeps the rare values of a sparse column.
struct ValueSample {
  std::vector<double> values;
  std::vector<std::int64_t> weights;  // in units of a fixed grid
  double nonzero_share = 1;
  bool has_missing = false;
};

// Calls use(feature, sample) for each chosen feature, on any thread.
void sample_values(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                   std::span<const std::int32_t> chosen,
                   const std::function<void(std::int32_t, const ValueSample&)>& use);

}  // namespace boscage

// The values that bin edges are chosen from.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/team.h"
#include "data/training_feature.h"

namespace boscage {

// Up to about 131,072 of a feature's non-zero values (fewer of a computed one's), its extremes, and one entry
// for all its zeros. Sampling the non-zeros alone keeps the rare values of a sparse column.
struct ValueSample {
  struct Chunk {
    std::vector<double> values;
    std::vector<std::int64_t> weights;  // in units of a fixed grid; empty if each is `row_weight`
  };

  std::vector<Chunk> chunks;
  std::int64_t row_weight;
  // Of the non-zero values; lowest > highest if there are none.
  double lowest;
  double highest;
  double nonzero_share;
  bool has_missing;

  std::size_t size() const {
    std::size_t count = 0;
    for (const Chunk& chunk : chunks) count += chunk.values.size();
    return count;
  }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [values, weights] : chunks) {
      if (weights.empty()) {
        for (const double value : values) visit(value, row_weight);
      } else {
        for (std::size_t at = 0; at < values.size(); ++at) visit(values[at], weights[at]);
      }
    }
  }
};

using SampleUser = std::function<void(std::int32_t feature, const ValueSample&)>;

// Calls `use` for each feature, on any thread.
void sample_values(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                   const SampleUser& use);

}  // namespace boscage

// Numbers that stand for the levels of a categorical column, or of a pair of them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "data/training_feature.h"

namespace boscage {

// Makes a count and a mean for each target. Neither tells a training row anything about its own target: the
// count leaves the row out, and the means leave out its whole fold.
class CategoryStatistics {
 public:
  // Each target has a value for each row, with mean 0 and within [-1, 1]. Rows with the same `groups` value,
  // if given, share a fold. Rows whose role is not to train add to no statistic, and see what new rows would.
  CategoryStatistics(const Dataset& data, std::vector<std::vector<float>> targets, const std::int64_t* groups,
                     const std::uint8_t* roles, RandomKey key);

  // `other` is -1 for a single column.
  std::vector<TrainingFeature> features(std::int32_t column, std::int32_t other) const;

 private:
  struct Levels {
    // A level that the model does not know, which only a warm start can meet, is `count`, and gets the
    // fallback.
    std::vector<std::uint32_t> of_row;
    std::size_t count;
    std::vector<std::int64_t> keys;  // pairs only
  };

  Levels levels_of(std::int32_t column, std::int32_t other) const;
  void count_rows(const Levels& levels, TrainingFeature& counts) const;
  void average(const Levels& levels, const std::vector<float>& target, TrainingFeature& means) const;

  const Dataset& data_;
  std::vector<std::vector<float>> targets_;
  std::vector<std::vector<std::uint32_t>> folds_;  // the rows of each
  std::vector<std::uint32_t> untrained_rows_;
};

}  // namespace boscage

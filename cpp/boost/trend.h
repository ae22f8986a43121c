// One column's value in each of its bins, as a linear model should see it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/tree.h"

namespace boscage {

// The levels rise with the column, nearly in proportion around its median and ever less towards its tails, so
// that an outlier has no leverage. They have mean 0 and variance 1. A missing value counts as the median.
class Trend {
 public:
  // `weights` are those of the training rows in each bin, the missing values' first. There are two or more
  // `edges`.
  Trend(std::int32_t feature, std::span<const double> edges, std::vector<double> weights);

  std::int32_t feature() const { return feature_; }
  const std::vector<double>& levels() const { return levels_; }

  // The staircase of slope * level, with the gains of the levels.
  Tree tree(double slope, double gain_unit) const;

 private:
  std::int32_t feature_;
  std::span<const double> edges_;
  std::vector<double> weights_;
  std::size_t median_bin_ = 1;
  std::vector<double> levels_;
};

}  // namespace boscage

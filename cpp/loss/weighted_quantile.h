#pragma once

#include <span>

namespace boscage {

struct Weighted {
  double value;
  double weight;
};

// The least value with at least `level` of the weight at or below it, or 0 for no items. Reorders the items.
double weighted_quantile(std::span<Weighted> items, double level);

}  // namespace boscage

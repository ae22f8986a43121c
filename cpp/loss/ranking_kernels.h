// The loops over the pairs of rows of one query.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

// Each array has this many readable items past `count`.
constexpr std::size_t kRankingPadding = 16;

// order[rank] is the position of the score with that rank, highest first, and ties by position.
template <Isa>
void order_by_counting(const float* scores, std::size_t count, std::uint32_t* order);

// Arrays by rank.
struct RankedQuery {
  std::size_t count;
  std::size_t depth;
  const float* scores;
  const float* gains;
  const float* discounts;
  float* spare;
  float* first;  // both zero on entry
  float* second;
};

// Sums the derivatives of a logistic loss on each pair, weighted by the DCG that swapping it would change.
// Returns the total size of the first derivatives.
template <Isa>
double sum_pairs(const RankedQuery& query);

}  // namespace boscage

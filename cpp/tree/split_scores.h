// The inner loops of the split search.
#pragma once

#include <cstddef>

#include "base/isa.h"
#include "tree/gradient_sum.h"

namespace boscage {

// With a = H_left + l2 and b = H_right + l2, a split scores (G_left b - G_right a)^2 / (a b). That is
// (G_left^2 / a + G_right^2 / b) (a + b) - G^2 without the cancellation, and its mirror image scores the
// same.
struct ScoreQuery {
  GradientSum excluded;  // taken from each running sum to give the left side
  double gradient;
  double damped_hessian;  // a + b
  double l2;
  int row_bits;
  int direction;  // +1 or -1: a split whose values fall, or rise, from left to right scores zero
};

struct Scored {
  double score;
  std::size_t at;
};

// The first highest score among `count` running sums. If none is above `floor`, `at` is `count`.
template <Isa>
Scored best_score(const GradientSum* sums, std::size_t count, const ScoreQuery& query, double floor);

// Adds score * factor + addend to each of `totals`. Meanwhile fetches as many sums from `next`.
template <Isa>
void add_scores(const GradientSum* sums, std::size_t count, const ScoreQuery& query, double factor,
                double addend, double* totals, const GradientSum* next);

// Keeps a sum without rows from dividing by zero.
constexpr double kEmptyHessian = 1e-9;

// The highest G^2 / (H + l2) among the sides of splits that do not hold `zero_bin`. Bin 0 is empty.
template <Isa>
double best_side(const GradientSum* sums, std::size_t count, std::size_t zero_bin, double l2, int row_bits);

// The sum of G^2 / H over each bin alone, and how many bins have rows.
struct BinsApart {
  double worth;
  double filled;
};

template <Isa>
BinsApart weigh_bins(const GradientSum* sums, std::size_t count, int row_bits);

}  // namespace boscage

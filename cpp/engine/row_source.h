#pragma once

#include <cstdint>

#include "base/gradient.h"
#include "tree/gradient_sum.h"

namespace boscage {

// What one tree is fitted to, by row of the data set.
struct RowSource {
  const Gradient* gradients = nullptr;
  const double* weights = nullptr;  // null for all ones
  // Not 0 for a row that is held out or not sampled. It is routed to its leaf, but adds to no sum.
  const std::uint8_t* is_out_of_bag = nullptr;
  Quantizer quantizer;
  // Whether all rows have one Hessian, and no weights.
  bool is_uniform = false;
  // Whether the grid is so coarse that most rows' sums fit a narrow word.
  bool is_coarse = false;
};

}  // namespace boscage

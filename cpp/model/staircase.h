#pragma once

#include <cstdint>
#include <span>

#include "model/tree.h"

namespace boscage {

// A balanced tree that gives heights[step], where `edges` part the steps. `weights` are those of their rows,
// and a missing value goes to `missing_step`. A split's gain is its part of the heights' sum of squares,
// times `gain_unit`.
Tree staircase(std::int32_t feature, std::span<const double> edges, std::span<const double> heights,
               std::span<const double> weights, std::size_t missing_step, double gain_unit);

}  // namespace boscage

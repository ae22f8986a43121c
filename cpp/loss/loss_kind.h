// The registry of losses that are a sum over rows. pointwise.simd.cpp defines them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/gradient.h"
#include "base/isa.h"
#include "model/link.h"

namespace boscage {

// A run of rows. Successive columns of targets, scores and gradients are `stride` apart.
struct LossRows {
  std::size_t count;
  std::size_t stride;
  const double* targets;
  const double* scores;
  Gradient* gradients;
  float* losses;  // one for each row, summed over the outputs
};

struct LossShape {
  std::size_t outputs = 1;
  // Each output's residuals are measured in a unit of its own, so that a target of any scale fits in floats.
  const double* units = nullptr;
  // One for each output: a quantile level, Tweedie's power, or a survival time's scale.
  const double* parameters = nullptr;
  // Huber's threshold follows the residuals, in their units. The reported loss keeps the first, so that
  // rounds compare.
  double threshold = 0;
  double reported_threshold = 0;
};

// How a leaf gets its value.
enum class LeafRule : std::uint8_t { newton, quantile, huber };

// Whether the best constant is simply the link of the target's mean.
enum class StartRule : std::uint8_t { mean, search };

// The defaults are right for any smooth loss. The other values are faster, or more precise.
struct LossKind {
  const char* name;
  void (*evaluate)(const LossRows&, const LossShape&);
  Link link = Link::identity;
  LeafRule leaves = LeafRule::newton;
  StartRule start = StartRule::search;
  // Whether the second derivative is 1 in every row.
  bool has_constant_hessian = false;
  // The loss, and the gradient, grow as these powers of the unit. With 0, the unit is 1,
  // except that each of several deviances is divided by a unit of its own.
  int loss_power = 0;
  int gradient_power = 0;
};

// Null past the last one.
template <Isa>
const LossKind* loss_kind(std::size_t index);

}  // namespace boscage

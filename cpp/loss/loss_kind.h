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
  // Residuals are measured in this power of two, so that a target of any scale fits in floats.
  double unit = 1;
};

struct LossKind {
  const char* name;
  Link link;
  // The loss, and the gradient, grow as these powers of LossShape::unit.
  int loss_power;
  int gradient_power;
  // Where Hessians vanish, a Newton step can be absurd. It is cut to this.
  double max_step;
  void (*evaluate)(const LossRows&, const LossShape&);
};

// Null past the last one.
template <Isa>
const LossKind* loss_kind(std::size_t index);

}  // namespace boscage

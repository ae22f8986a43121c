// From raw scores to the target's scale.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

enum class Link : std::uint8_t {
  identity,
  logit,       // p = 1 / (1 + exp(-score)), for each output
  half_logit,  // p = 1 / (1 + exp(-2 score)), the exponential loss's
  softmax,
  log,     // mean = exp(score)
  sorted,  // the scores in rising order, so that quantiles never cross
};

// Transforms rows x outputs scores in place.
template <Isa>
void invert_link(Link link, double* scores, std::size_t rows, std::size_t outputs);

}  // namespace boscage

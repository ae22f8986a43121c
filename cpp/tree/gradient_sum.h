// Sums of gradients as integers. They do not depend on the order of the rows, so any number of threads or
// workers grows the same tree, and a sibling's sums can be had exactly by subtraction.
#pragma once

#include <cstddef>
#include <cstdint>

namespace boscage {

struct alignas(16) GradientSum {
  std::int64_t gradient;
  std::int64_t packed;  // the Hessian sum, above Quantizer::row_bits of row count

  GradientSum operator+(GradientSum other) const {
    return {gradient + other.gradient, packed + other.packed};
  }
  GradientSum operator-(GradientSum other) const {
    return {gradient - other.gradient, packed - other.packed};
  }
  GradientSum& operator+=(GradientSum other) { return *this = *this + other; }
};

// The sums of |gradient| and of Hessians over the training rows, weights included.
struct GradientMass {
  double gradient = 0;
  double hessian = 0;
};

// The grid of one tree. It is scaled to the sums, not to the largest row, so that an outlier or a huge
// weight leaves the other rows their precision: gradients share 50 bits, Hessians 42 up to a million rows.
struct Quantizer {
  Quantizer() = default;
  Quantizer(GradientMass mass, std::size_t rows, bool whole_weights);

  std::int64_t rows(GradientSum sum) const { return sum.packed & ((std::int64_t{1} << row_bits) - 1); }
  std::int64_t hessian(GradientSum sum) const { return sum.packed >> row_bits; }

  double gradient_scale = 1;
  double hessian_scale = 1;
  int row_bits = 20;
  // Round before weighting, so that a weight of 3 gives exactly the sums of three rows.
  bool whole_weights = true;
};

}  // namespace boscage

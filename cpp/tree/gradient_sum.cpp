#include "tree/gradient_sum.h"

#include <algorithm>
#include <bit>

#include "base/fixed_point.h"

namespace boscage {

// One spare bit in each field covers the rounding of the rows.
Quantizer::Quantizer(GradientMass mass, std::size_t rows, bool whole_weights)
    : gradient_scale(scale_to_bits(mass.gradient, 50)),
      row_bits(std::max<int>(20, std::bit_width(rows))),
      whole_weights(whole_weights) {
  hessian_scale = scale_to_bits(mass.hessian, 62 - row_bits);
}

}  // namespace boscage

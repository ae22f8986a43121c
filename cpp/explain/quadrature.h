#pragma once

#include <vector>

namespace boscage {

// The Gauss-Legendre rule on (0, 1): with n points, exact for polynomials of degree below 2n.
struct Quadrature {
  explicit Quadrature(int count);

  std::vector<double> points;
  std::vector<double> weights;
};

}  // namespace boscage

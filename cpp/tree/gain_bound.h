// A bound on a feature's scores that rules out most sparse features without a look at their bins.
#pragma once

#include <cmath>

namespace boscage {

// One side of any split of a sparse feature holds no zeros. These are upper bounds over all such sides, with
// a = H + l2. They do not depend on the rest of the node, so they last while the feature's entries do.
struct GainBound {
  float scaled_gradient;  // |G| / sqrt(a)
  float root_hessian;     // sqrt(a)
};

constexpr GainBound kUnbounded{HUGE_VALF, HUGE_VALF};

// The score that a split of some node must exceed, and the node's part of a ScoreQuery.
struct GainCutoff {
  double floor;
  double gradient;
  double damped_hessian;

  // A score is (G_side (a + b) - G a)^2 / (a b). An infinite bound is never ruled out.
  bool rules_out(GainBound bound) const {
    const double root = bound.root_hessian;
    const double contrast = bound.scaled_gradient * damped_hessian + std::abs(gradient) * root;
    return contrast * contrast < floor * (damped_hessian - root * root);
  }
};

}  // namespace boscage

#include "explain/quadrature.h"

#include <numbers>

namespace boscage {
namespace {

// A Taylor series, so that the rule's last bits do not depend on the C library.
double cosine(double angle) {
  double sum = 1;
  for (int term = 30; term > 0; term -= 2) sum = 1 - sum * angle * angle / (term * (term - 1));
  return sum;
}

struct Tangent {
  double value;
  double slope;
};

Tangent legendre(int degree, double x) {
  double lower = 1;
  double value = x;
  for (int n = 2; n <= degree; ++n) {
    const double next = ((2 * n - 1) * x * value - (n - 1) * lower) / n;
    lower = value;
    value = next;
  }
  return {value, degree * (lower - x * value) / ((1 - x) * (1 + x))};
}

}  // namespace

Quadrature::Quadrature(int count) {
  constexpr int kNewtonSteps = 6;  // The first guess has two digits or more, and each step doubles them.
  for (int index = 0; index < count; ++index) {
    double root = cosine(std::numbers::pi * (index + 0.75) / (count + 0.5));
    for (int step = 0; step < kNewtonSteps; ++step) {
      const Tangent tangent = legendre(count, root);
      root -= tangent.value / tangent.slope;
    }
    const double slope = legendre(count, root).slope;
    points.push_back((1 - root) / 2);
    weights.push_back(1 / ((1 - root) * (1 + root) * slope * slope));
  }
}

}  // namespace boscage

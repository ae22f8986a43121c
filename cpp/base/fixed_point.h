// Sums that do not depend on their order: terms are rounded to a common grid and added as integers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace boscage {

// The power of two that brings `bound` just under 2^bits. The odd margin keeps round bounds away from the
// points where the last bit of `bound` would change the answer.
inline double scale_to_bits(double bound, int bits) {
  int exponent = 0;
  std::frexp(bound * 1.0123, &exponent);
  return std::ldexp(1.0, std::min(bits - exponent, 900));
}

// Rounds to nearest. Needs |value| < 2^51.
inline double round_small(double value) { return value + 0x1.8p52 - 0x1.8p52; }

// Turns weight * value into an integer, given a bound on the sum of their magnitudes.
class FixedPoint {
 public:
  // With whole weights the value is rounded first, so that a weight of 3 gives exactly three rows' sum.
  FixedPoint(double bound, bool whole_weights) : scale_(scale_to_bits(bound, 50)), whole_(whole_weights) {}

  std::int64_t encode(double value, double weight) const {
    const double scaled = whole_ ? round_small(value * scale_) : value * scale_;
    return static_cast<std::int64_t>(round_small(scaled * weight));
  }

  double decode(std::int64_t sum) const { return static_cast<double>(sum) / scale_; }

 private:
  double scale_;
  bool whole_;
};

}  // namespace boscage

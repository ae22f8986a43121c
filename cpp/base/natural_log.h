#pragma once

#include <cmath>
#include <numbers>

namespace boscage {

// From IEEE arithmetic alone, and good to the last bit but one. Each C library rounds std::log its own way.
inline double natural_log(double value) {
  if (!(value > 0) || std::isinf(value)) return std::log(value);
  int exponent = 0;
  double mantissa = std::frexp(value, &exponent);
  if (mantissa < std::numbers::sqrt2 / 2) {
    mantissa *= 2;
    --exponent;
  }
  // log(1 + x) = 2 atanh(s) = 2 s + s series, where s = x / (2 + x), so that 2 s = x - s x.
  const double x = mantissa - 1;
  const double s = x / (2 + x);
  double series = 0;
  for (int power = 23; power > 1; power -= 2) series = (series + 2.0 / power) * (s * s);
  // ln 2 in two parts, of which the first multiplies exactly.
  return exponent * 0x1.62e42fee00000p-1 + (x - (s * (x - series) - exponent * 0x1.a39ef35793c76p-33));
}

inline double binary_log(double value) { return natural_log(value) / std::numbers::ln2; }

}  // namespace boscage

// exp and log from IEEE arithmetic alone, so that every instruction set and C library gives the same bits.
#pragma once

#include "base/simd.h"

namespace boscage {
namespace {

// The Taylor series of exp(r) from its term of degree `Term` on, divided by r^Term.
template <class T, int Term, int Last>
inline Vector<T> exp_series(Vector<T> r, double coefficient = 1) {
  if constexpr (Term == Last) {
    return broadcast<Vector<T>>(static_cast<T>(coefficient));
  } else {
    return static_cast<T>(coefficient) + r * exp_series<T, Term + 1, Last>(r, coefficient / (Term + 1));
  }
}

// Both overloads write x as n ln 2 + r, with |r| <= ln 2 / 2, and saturate instead of overflowing.
// Adding 1.5 * 2^mantissa rounds to an integer, which then sits in the low bits.
inline Doubles exponential(Doubles x) {
  x = lesser(greater(x, broadcast<Doubles>(-708.0)), broadcast<Doubles>(709.0));
  const Doubles shifted = x * 1.4426950408889634 + 0x1.8p52;
  const Doubles n = shifted - 0x1.8p52;
  const Doubles r = x - n * 0x1.62e42fee00000p-1 - n * 0x1.a39ef35793c76p-33;
  return exp_series<double, 0, 12>(r) * (Doubles)(((Vector<std::uint64_t>)shifted + 1023) << 52);
}

// The range stops at 1e-26, which keeps products of these clear of slow subnormal numbers.
inline Floats exponential(Floats x) {
  x = lesser(greater(x, broadcast<Floats>(-60.0F)), broadcast<Floats>(60.0F));
  const Floats shifted = x * 1.44269504F + 0x1.8p23F;
  const Floats n = shifted - 0x1.8p23F;
  const Floats r = x - n * 0x1.63p-1F + n * 2.12194440e-4F;
  return exp_series<float, 0, 7>(r) * (Floats)(((Vector<std::uint32_t>)shifted + 127) << 23);
}

// log((1 + s) / (1 - s)) for |s| <= 1/3.
inline Floats twice_atanh(Floats s) {
  const Floats z = s * s;
  return s * (2.0F + z * (2.0F / 3 +
                          z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9 + z * (2.0F / 11 + z * 0.17F))))));
}

// log(1 + x) for x in [0, 1].
inline Floats log_one_plus(Floats x) { return twice_atanh(x / (2.0F + x)); }

// For positive, normal x.
inline Floats logarithm(Floats x) {
  const Ints exponent = ((Ints)x >> 23) - 127;
  const Floats mantissa = (Floats)(((Ints)x & 0x7fffff) | 0x3f800000);
  return __builtin_convertvector(exponent, Floats) * 0.693147181F + log_one_plus(mantissa - 1.0F);
}

}  // namespace
}  // namespace boscage

#pragma once

#include <bit>
#include <cstdint>

namespace boscage {

// The nearest double with this many significant bits, from 1 to 52. Such numbers compress well, and do not
// show in what order their terms were added.
inline double round_to_bits(double value, int bits) {
  const std::uint64_t half = std::uint64_t{1} << (52 - bits);
  return std::bit_cast<double>((std::bit_cast<std::uint64_t>(value) + half) & ~(2 * half - 1));
}

}  // namespace boscage

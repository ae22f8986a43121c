// Counter-based random numbers: a draw depends on what it is for, never on which thread asks, or when.
#pragma once

#include <cstdint>

namespace boscage {

class RandomKey {
 public:
  constexpr explicit RandomKey(std::uint64_t seed = 0) : bits_(mix(seed)) {}

  // An independent key for each counter: key[round][row].
  constexpr RandomKey operator[](std::uint64_t counter) const {
    return RandomKey(bits_ + (counter + 1) * 0x9e3779b97f4a7c15);
  }

  constexpr std::uint64_t bits() const { return bits_; }
  constexpr double uniform() const { return static_cast<double>(bits_ >> 11) * 0x1p-53; }
  constexpr std::uint32_t below(std::uint32_t bound) const { return (bits_ >> 32) * bound >> 32; }

 private:
  // SplitMix64's finaliser.
  static constexpr std::uint64_t mix(std::uint64_t x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
  }

  std::uint64_t bits_;
};

}  // namespace boscage

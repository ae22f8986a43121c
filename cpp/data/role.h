#pragma once

#include <cstddef>
#include <cstdint>

namespace boscage {

// What a row is to one model. Arrays of these are bytes, and a null array means that all rows train.
enum Role : std::uint8_t { kTrains = 0, kHeldOut = 1, kUnused = 2 };

constexpr std::uint8_t role_of(const std::uint8_t* roles, std::size_t row) {
  return roles != nullptr ? roles[row] : std::uint8_t{kTrains};
}

}  // namespace boscage

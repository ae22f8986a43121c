#pragma once

#include <stdexcept>

namespace boscage {

// Python sees the failure as a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace boscage

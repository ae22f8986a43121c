#pragma once

#include <cmath>
#include <limits>

namespace boscage {

// The largest T at or below a threshold, which splits values of that type as the threshold does.
template <class T>
T round_down(double threshold) {
  const auto nearest = static_cast<T>(threshold);
  return nearest > threshold ? std::nextafter(nearest, -std::numeric_limits<T>::infinity()) : nearest;
}

}  // namespace boscage

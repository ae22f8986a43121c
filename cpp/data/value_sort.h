#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace boscage {

// The positions of `values` in rising order of value, ties in order of position. None may be NaN.
std::vector<std::uint32_t> sorted_order(std::span<const double> values);

}  // namespace boscage

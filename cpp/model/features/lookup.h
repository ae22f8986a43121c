#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "model/feature.h"

namespace boscage {

// The second code of a `pair_lookup`'s key: a category's own or, with `edges`, the bin of a number. A missing
// number has the bin after the last.
inline std::int32_t second_code(std::span<const double> edges, double cell) {
  if (edges.empty()) return category_code(cell);
  if (std::isnan(cell)) return static_cast<std::int32_t>(edges.size()) + 1;
  return static_cast<std::int32_t>(std::ranges::count_if(edges, [&](double edge) { return cell > edge; }));
}

// A `pair_lookup`'s values are these edges, and then one for each key.
inline std::span<const double> edges_of(const Feature& feature) {
  return std::span(feature.values).first(feature.values.size() - feature.keys.size());
}

}  // namespace boscage

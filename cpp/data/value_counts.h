#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

struct ValueCounts {
  std::int64_t nonzero;  // missing values included
  std::int64_t missing;
  double lowest;  // of the non-zero values, or +inf; likewise `highest`
  double highest;
};

template <Isa>
ValueCounts count_values(const double* values, std::size_t count);

}  // namespace boscage

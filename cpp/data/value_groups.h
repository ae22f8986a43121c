#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/value_sample.h"

namespace boscage {

struct ValueGroup {
  double lowest;
  double highest;
  std::int64_t weight;
};

// The sample as rising groups that are fine enough to make `bins` bins of: each is one value, or a narrow
// range with a small part of a bin's weight. With few distinct values, each is a group.
std::vector<ValueGroup> group_values(const ValueSample& sample, std::size_t bins);

}  // namespace boscage

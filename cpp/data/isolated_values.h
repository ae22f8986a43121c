// Where a bin should end however little weight it has: around codes such as -99999, and at wide gaps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/value_groups.h"

namespace boscage {

// Up to `most` groups, rising, after each of which there should be an edge. Groups heavier than `bin_weight`
// stand alone anyway, so their ends are left out.
std::vector<std::size_t> find_breaks(const std::vector<ValueGroup>& groups, std::int64_t bin_weight,
                                     std::size_t most);

}  // namespace boscage

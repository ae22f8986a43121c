#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

// Writes the pair_key of each row's two codes, which is negative if either is unknown. With `edges`, the
// second code is the bin of a number, and a missing number has the bin after the last.
template <Isa>
void make_pair_keys(const double* firsts, const double* seconds, std::size_t rows, const double* edges,
                    std::size_t edge_count, std::int64_t* keys);

}  // namespace boscage

#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

// Writes pair_key(category_code(first), second_code(edges, second)) for each row, or a negative key if either
// code is -1.
template <Isa>
void make_pair_keys(const double* firsts, const double* seconds, std::size_t rows, const double* edges,
                    std::size_t edge_count, std::int64_t* keys);

}  // namespace boscage

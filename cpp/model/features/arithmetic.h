// The loops of the features that combine numbers.
#pragma once

#include <cstddef>

#include "base/isa.h"
#include "base/table.h"

namespace boscage {

constexpr std::size_t kChunkRows = 512;

// Some cells of a column as doubles: where they lie if they can be read there, and otherwise in `buffer`.
const double* doubles_of(const Table& table, std::size_t column, std::size_t first, std::size_t count,
                         double* buffer);

// `sign` is one of + - * /.
template <Isa>
void combine_pairs(char sign, const double* left, const double* right, std::size_t count, double* out);

constexpr std::size_t kMostTerms = 6;

// Adds each line of cells times its weight to `sums` in turn, or to zero if they `are_fresh`.
template <Isa>
void add_terms(const double* const* cells, const double* weights, std::size_t terms, std::size_t count,
               bool are_fresh, double* sums);

}  // namespace boscage

#pragma once

#include "model/feature.h"

namespace boscage {

// A `row_lookup`'s values are a scale and a weight for each column, and then one for each key.
// Writes the key of `count` rows, as whole numbers below 2^62: the weighted sum of their scaled cells, each
// rounded to float32's 24 bits so that a row is known in either type.
void read_row_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                   double* keys);

}  // namespace boscage

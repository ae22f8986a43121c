// Prediction by the definition, one row and one node at a time: the oracle for the packed forest.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

// The index of the node where a row ends.
std::int32_t walk(const Forest& forest, const Tree& tree, const Table& table, std::size_t row);

// Writes rows x outputs raw scores.
void reference_scores(const Forest& forest, const Table& table, double* scores);

}  // namespace boscage

// The loop that sums the rows of a sparse panel into bins.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"
#include "engine/row_source.h"

namespace boscage {

// One block of a panel. Up to 64 entries past the end of `row_bins` are read.
struct SparseRows {
  std::size_t first_row;  // within the data set
  const std::uint32_t* row_starts;
  const std::uint16_t* row_bins;
};

// Where to note which features have entries. Both are null if that is not wanted.
struct SlotMarks {
  const std::uint16_t* slot_of_bin = nullptr;
  std::uint8_t* has_entries = nullptr;
};

// Adds one or more rows, numbered within the block, to the bins that they list.
template <Isa>
void add_sparse(const std::uint16_t* rows, std::size_t count, const RowSource& source, SparseRows block,
                GradientSum* sums, SlotMarks marks);

}  // namespace boscage

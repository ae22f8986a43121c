#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "data/dataset.h"
#include "model/feature.h"

namespace boscage {

// Values for some rows of a block. Where `rows` is set, the rows that it leaves out are zero.
struct Run {
  const double* values;
  std::size_t count;
  std::size_t first;                   // of a dense run, within the block
  const std::int32_t* rows = nullptr;  // of a sparse run, within the table
  std::size_t table_row = 0;

  std::size_t row(std::size_t at) const { return rows != nullptr ? rows[at] - table_row : first + at; }
};

struct TrainingFeature {
  Feature feature;
  // A target statistic shows each training row a value made without that row. Empty for other features.
  std::vector<float> out_of_fold{};

  // Reads `count` rows of a block, from its row `first`, into `buffer`. Sparse columns stay sparse.
  Run read(const Block& block, std::size_t first, std::size_t count, double* buffer) const;
};

// Calls visit(position in `chosen`, run) for one block of each chosen feature. Dense tables are read a few
// rows at a time, so that a row-major array passes through the cache once.
template <class Visit>
void for_each_run(const std::vector<TrainingFeature>& features, std::span<const std::int32_t> chosen,
                  const Block& block, const Visit& visit) {
  const std::size_t step = block.table->layout == Table::Layout::dense ? 256 : block.rows;
  const Buffer<double> buffer(step);
  for (std::size_t first = 0; first < block.rows; first += step) {
    const std::size_t count = std::min(step, block.rows - first);
    for (std::size_t at = 0; at < chosen.size(); ++at) {
      visit(at, features[chosen[at]].read(block, first, count, buffer.data()));
    }
  }
}

}  // namespace boscage

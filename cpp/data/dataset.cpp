#include "data/dataset.h"

#include <algorithm>
#include <utility>

#include "base/fixed_point.h"
#include "base/limits.h"
#include "base/require.h"
#include "base/team.h"

namespace boscage {
namespace {

// Equal blocks, an even number of them, and never a function of the thread count: sums of doubles over
// blocks then come out the same on any machine.
std::size_t block_rows(std::size_t rows) {
  const std::size_t blocks = rows < 4096 ? 1 : 2 * divide_up(rows, 2 * kBlockRows);
  return 64 * divide_up(rows, 64 * blocks);
}

}  // namespace

Dataset::Dataset(const std::vector<Part>& parts, const double* weights,
                 std::vector<std::int32_t> level_counts, Communicator& communicator)
    : level_counts_(std::move(level_counts)), weights_(weights), communicator_(&communicator) {
  std::int64_t training_rows = 0;
  for (const auto& [table, first_row, rows, first_id, is_validation] : parts) {
    require(table->columns == columns(), "the tables of a fit must have the same columns");
    require(table->layout != Table::Layout::sparse_rows, "training takes sparse data by column");
    require(first_row + rows <= table->rows, "a part must lie within its table");
    const std::size_t step = block_rows(rows);
    for (std::size_t row = 0; row < rows; row += step) {
      blocks_.push_back(
          {rows_ + row, std::min(step, rows - row), table, first_row + row, first_id + row, is_validation});
    }
    rows_ += rows;
    if (!is_validation) training_rows += static_cast<std::int64_t>(rows);
  }
  communicator.all_reduce({&training_rows, 1});
  training_rows_ = training_rows;
  require(training_rows_ > 0 && std::max(rows_, training_rows_) <= kMaxRows,
          "a fit takes from 1 to 1,000,000,000 rows");
  training_weight_ = static_cast<double>(training_rows_);
  if (weights_ != nullptr) weigh();
}

void Dataset::weigh() {
  // The largest weight, and the largest fractional part.
  std::vector<double> largest(2);
  for_each_training_row([&](std::size_t row) {
    largest[0] = std::max(largest[0], weights_[row]);
    largest[1] = std::max(largest[1], std::abs(weights_[row] - round_small(weights_[row])));
  });
  communicator_->merge(largest, std::ranges::max);
  const FixedPoint grid(largest[0] * static_cast<double>(training_rows_), false);
  std::int64_t sum = 0;
  for_each_training_row([&](std::size_t row) { sum += grid.encode(1, weights_[row]); });
  communicator_->all_reduce({&sum, 1});
  training_weight_ = grid.decode(sum);
  // Rounding before weighting costs as many bits as the weights have.
  has_whole_weights_ = largest[1] == 0 && training_weight_ < 0x1p24;
}

}  // namespace boscage

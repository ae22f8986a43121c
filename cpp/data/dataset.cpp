#include "data/dataset.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/fixed_point.h"
#include "base/limits.h"
#include "base/require.h"
#include "base/team.h"

namespace boscage {
namespace {

// Equal blocks, in a number that threads divide, but never a function of the threads: sums of doubles over
// blocks then come out the same on any machine. Binning pays for each column of each block.
std::size_t block_rows(std::size_t rows, std::size_t columns) {
  const std::size_t least_rows = std::max<std::size_t>(2048, 2 * columns);
  const std::size_t wanted =
      std::clamp<std::size_t>(std::bit_floor(rows / least_rows), rows < 4096 ? 1 : 2, 32);
  const std::size_t blocks = wanted * divide_up(rows, wanted * kBlockRows);
  return 64 * divide_up(rows, 64 * std::max<std::size_t>(blocks, 1));
}

bool has_nonzero(const Strided& values, std::size_t first, std::size_t end) {
  constexpr std::size_t kChunk = 16;
  double read[kChunk];
  for (; first < end; first += kChunk) {
    const std::size_t count = std::min(kChunk, end - first);
    values.read(first, count, read);
    if (std::any_of(read, read + count, [](double value) { return value != 0; })) return true;
  }
  return false;
}

bool is_filled(const Block& block, std::size_t column) {
  const Table& table = *block.table;
  if (table.layout == Table::Layout::dense)
    return has_nonzero(table.dense[column], block.table_row, block.table_row + block.rows);
  const auto [first, count] = table.entries_of(column, block.table_row, block.rows);
  return has_nonzero(table.sparse.values, first, first + count);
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
    const std::size_t step = block_rows(rows, columns());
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
  filled_columns_ = find_filled_columns();
}

std::vector<std::int32_t> Dataset::find_filled_columns() const {
  std::vector<std::int32_t> filled;
  for (std::int32_t column = 0; column < std::ssize(level_counts()); ++column) {
    const auto fills = [&](const Block& block) { return !block.is_validation && is_filled(block, column); };
    if (level_counts()[column] > 0 || std::ranges::any_of(blocks(), fills)) filled.push_back(column);
  }
  filled = communicator().gather(std::move(filled));
  std::ranges::sort(filled);
  filled.erase(std::unique(filled.begin(), filled.end()), filled.end());
  return filled;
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

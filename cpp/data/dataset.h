// The rows of a fit: parts of tables end to end, cut into blocks, with their weights.
#pragma once

#include <cstdint>
#include <vector>

#include "base/communicator.h"
#include "base/table.h"

namespace boscage {

constexpr std::size_t kBlockRows = 16384;

// A run of a table's rows.
struct Part {
  const Table* table;
  std::size_t first_row;
  std::size_t rows;
  // The first row's number over all workers. Random draws are keyed on it.
  std::uint64_t first_id = 0;
  // A given validation set: it is scored, but shapes neither bins, statistics nor trees.
  bool is_validation = false;
};

// The unit of parallel work on rows. Rows within a block are numbered in 16 bits.
struct Block {
  std::size_t first;
  std::size_t rows;
  const Table* table;
  std::size_t table_row;
  std::uint64_t first_id;
  bool is_validation;
};

class Dataset {
 public:
  // `weights` has a positive value for each row, or is null. `level_counts` is 0 for a numeric column.
  // The tables, the weights and the communicator must outlive this.
  Dataset(const std::vector<Part>& parts, const double* weights, std::vector<std::int32_t> level_counts,
          Communicator& communicator);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return level_counts_.size(); }
  const std::vector<Block>& blocks() const { return blocks_; }
  const std::vector<std::int32_t>& level_counts() const { return level_counts_; }
  // The columns, rising, that are categorical or have anything but zero in some worker's training rows. Only
  // these become features, so a very wide sparse table costs little for the rest.
  const std::vector<std::int32_t>& filled_columns() const { return filled_columns_; }
  std::size_t empty_columns() const { return columns() - filled_columns_.size(); }
  const double* weights() const { return weights_; }
  double weight(std::size_t row) const { return weights_ != nullptr ? weights_[row] : 1; }
  bool is_weighted() const { return weights_ != nullptr; }
  Communicator& communicator() const { return *communicator_; }

  // These three describe the training rows of all workers.
  std::size_t training_rows() const { return training_rows_; }
  double training_weight() const { return training_weight_; }
  // Whether the weights can be treated exactly as repeated rows.
  bool has_whole_weights() const { return has_whole_weights_; }

  template <class Visit>
  void for_each_training_row(const Visit& visit) const {
    for (const Block& block : blocks_) {
      if (block.is_validation) continue;
      for (std::size_t row = block.first; row < block.first + block.rows; ++row) visit(row);
    }
  }

 private:
  void weigh();
  std::vector<std::int32_t> find_filled_columns() const;

  std::vector<Block> blocks_;
  std::vector<std::int32_t> level_counts_;
  std::vector<std::int32_t> filled_columns_;
  const double* weights_;
  Communicator* communicator_;
  std::size_t rows_ = 0;
  std::size_t training_rows_ = 0;
  double training_weight_ = 0;
  bool has_whole_weights_ = true;
};

}  // namespace boscage

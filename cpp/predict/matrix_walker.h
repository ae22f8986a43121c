// Trees laid out to be walked straight on a row-major matrix, so that only the cells on each row's paths are
// read. Many rows advance a level at a time, without branches, so that their cache misses overlap.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/forest.h"
#include "predict/matrix_kernels.h"
#include "predict/steps.h"

namespace boscage {

// T is the type of the matrix: float or double.
template <class T>
class MatrixWalker {
 public:
  // Rough processor cycles for a row.
  static constexpr std::size_t tree_cost(std::size_t height, std::size_t width) { return 3 * height + width; }

  // Every feature of the forest must be a plain numeric column.
  MatrixWalker(const Forest& forest, std::span<const Tree> trees);

  std::size_t row_cost() const { return row_cost_; }

  // Adds the trees to the scores of `count` rows from row `first`. The table must be `is_row_major()`.
  void add(const Table& table, std::size_t first, std::size_t count, double* scores) const;

 private:
  using Step = MatrixStep<T>;

  void add_tile(const Table& table, std::size_t first, std::size_t count, double* scores) const;

  std::size_t outputs_;
  std::vector<SteppedTree> trees_;
  std::vector<Step> steps_;
  std::vector<std::uint32_t> columns_;  // by step
  std::vector<double> first_values_;    // by step; set in the leaves
  std::vector<std::size_t> lines_;      // where in a row the cache lines are that are worth fetching ahead
  std::size_t row_cost_ = 0;
};

}  // namespace boscage

// A seeded table for training tests: numbers with gaps, mostly-zero columns, and two categorical columns.
#pragma once

#include <cmath>
#include <vector>

#include "base/random.h"
#include "data/dataset.h"

namespace boscage::testing {

struct SampleRows {
  static constexpr std::size_t kColumns = 24;

  explicit SampleRows(std::size_t rows)
      : cells(rows * kColumns), level_counts(kColumns), signal(rows), weights(rows) {
    level_counts[4] = 6;
    level_counts[5] = 300;
    for (std::size_t row = 0; row < rows; ++row) {
      const RandomKey key = RandomKey(7)[row];
      double* const x = &cells[row * kColumns];
      for (std::size_t column = 0; column < kColumns; ++column) {
        const double value = level_counts[column] > 0 ? key[column].below(level_counts[column])
                                                      : 2 * key[column].uniform() - 1;
        x[column] = column > 5 && key[column][0].uniform() < 0.9 ? 0 : value;
      }
      signal[row] =
          2 * x[0] * x[1] + x[2] + std::fmod(x[4], 2) + x[5] / 300 + 3 * x[9] + key[30].uniform() - 1.5;
      weights[row] = 1 + key[31].uniform();
      if (key[32].uniform() < 0.1) x[2] = std::nan("");
    }
    table.rows = rows;
    table.columns = kColumns;
    for (std::size_t column = 0; column < kColumns; ++column) {
      table.dense.push_back(
          {reinterpret_cast<const char*>(&cells[column]), kColumns * sizeof(double), Scalar::f64});
    }
  }

  std::vector<double> cells;
  std::vector<std::int32_t> level_counts;
  std::vector<double> signal;
  std::vector<double> weights;
  Table table;
};

}  // namespace boscage::testing

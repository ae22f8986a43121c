#include "predict/predictor.h"

#include <algorithm>

#include "base/require.h"
#include "predict/reference.h"

namespace boscage {

void Predictor::predict(const Table& table, int threads, bool inverse_link, double* scores) const {
  const std::size_t outputs = forest_->outputs();
  for (std::size_t row = 0; row < table.rows; ++row) {
    std::ranges::copy(forest_->base_scores(), scores + row * outputs);
  }
  add_rounds(table, threads, 0, forest_->rounds(), scores);
  if (inverse_link) BOSCAGE_KERNEL(invert_link)(forest_->link(), scores, table.rows, outputs);
}

void Predictor::add_rounds(const Table& table, int, std::size_t first, std::size_t last,
                           double* scores) const {
  require(table.columns == forest_->columns(), "the table's columns do not match the model's");
  require(first <= last && last <= forest_->rounds(), "the rounds are out of range");
  for (std::size_t at = forest_->trees_before(first); at < forest_->trees_before(last); ++at) {
    const Tree& tree = forest_->trees()[at];
    for (std::size_t row = 0; row < table.rows; ++row) {
      const double* values = tree.leaf_values(tree.nodes[walk(*forest_, tree, table, row)]);
      for (std::int32_t k = 0; k < tree.width; ++k) {
        scores[row * forest_->outputs() + tree.output + k] += values[k];
      }
    }
  }
}

void Predictor::leaves(const Table& table, int, std::int32_t* nodes) const {
  require(table.columns == forest_->columns(), "the table's columns do not match the model's");
  for (std::size_t row = 0; row < table.rows; ++row) {
    for (const Tree& tree : forest_->trees()) *nodes++ = walk(*forest_, tree, table, row);
  }
}

int Predictor::useful_threads(std::size_t) const { return 1; }

}  // namespace boscage

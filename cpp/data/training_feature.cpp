#include "data/training_feature.h"

namespace boscage {

Run TrainingFeature::read(const Block& block, std::size_t first, std::size_t count, double* buffer) const {
  const Table& table = *block.table;
  const std::size_t table_row = block.table_row + first;
  if (!out_of_fold.empty() && !block.is_validation) {
    std::copy_n(out_of_fold.data() + block.first + first, count, buffer);
  } else if (table.layout == Table::Layout::sparse_columns && feature.is_plain()) {
    const auto [begin, entries] = table.entries_of(feature.columns[0], table_row, count);
    table.sparse.values.read(begin, entries, buffer);
    return {buffer, entries, first, table.sparse.indices + begin, block.table_row};
  } else {
    feature.read(table, table_row, count, buffer);
  }
  return {buffer, count, first};
}

}  // namespace boscage

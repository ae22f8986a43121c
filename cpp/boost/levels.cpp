#include "boost/levels.h"

#include <algorithm>

#include "data/value_sort.h"
#include "model/features/lookup.h"

namespace boscage {
namespace {

std::vector<double> read_column(const Dataset& data, std::int32_t column) {
  std::vector<double> cells(data.rows());
  for (const Block& block : data.blocks())
    block.table->read(column, block.table_row, block.rows, cells.data() + block.first);
  return cells;
}

Levels pair_levels(const Dataset& data, const InnerFolds& folds, const Feature& shell) {
  std::vector<double> cells = read_column(data, shell.columns[0]);
  const std::vector<double> others = read_column(data, shell.columns[1]);
  const double radix = std::max<double>(data.level_counts()[shell.columns[1]], shell.values.size() + 2.0);
  std::vector<std::int64_t> key_of(data.rows());
  for (std::size_t row = 0; row < data.rows(); ++row) {
    const std::int32_t code = category_code(cells[row]);
    const std::int32_t other = second_code(shell.values, others[row]);
    key_of[row] = pair_key(code, other);
    cells[row] = key_of[row] < 0 ? -1 : code * radix + other;  // in the keys' order, and quicker to sort
  }
  const std::vector<std::uint32_t> order = sorted_order(cells);
  Levels levels{shell};
  std::vector<std::int64_t>& keys = levels.table.keys;
  for (const std::uint32_t row : order) {
    if (key_of[row] >= 0 && folds.of(row) != InnerFolds::kOutside &&
        (keys.empty() || keys.back() != key_of[row]))
      keys.push_back(key_of[row]);
  }
  if (!data.communicator().is_alone()) {
    keys = data.communicator().gather(keys);
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  levels.count = keys.size();
  levels.of_row.resize(data.rows());
  std::size_t level = 0;
  for (const std::uint32_t row : order) {
    while (level < keys.size() && keys[level] < key_of[row]) ++level;
    levels.of_row[row] = level < keys.size() && keys[level] == key_of[row] ? level : keys.size();
  }
  return levels;
}

}  // namespace

Levels find_levels(const Dataset& data, const InnerFolds& folds, const Feature& shell) {
  if (shell.columns.size() == 2) return pair_levels(data, folds, shell);
  const std::int32_t count = data.level_counts()[shell.columns[0]];
  std::vector<double> codes = read_column(data, shell.columns[0]);
  std::ranges::replace_if(codes, [](double code) { return !(code >= 0); }, count);
  return {shell, static_cast<std::size_t>(count), {codes.begin(), codes.end()}};
}

std::vector<std::int64_t> count_rows(const Dataset& data, const InnerFolds& folds, const Levels& levels) {
  std::vector<std::int64_t> rows(levels.count + 1);
  for (std::size_t row = 0; row < data.rows(); ++row)
    rows[levels.of_row[row]] += folds.of(row) != InnerFolds::kOutside ? 1 : 0;
  data.communicator().all_reduce(rows);
  return rows;
}

}  // namespace boscage

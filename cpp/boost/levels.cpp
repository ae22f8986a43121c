#include "boost/levels.h"

#include <algorithm>

#include "data/value_sort.h"
#include "model/features/keyed.h"

namespace boscage {
namespace {

Levels pair_levels(const Dataset& data, const InnerFolds& folds, const Feature& shell) {
  const std::vector<std::int64_t> key_of = read_keys(data, shell);
  // These are in the keys' order, and quicker to sort.
  const double radix = std::max<double>(data.level_counts()[shell.columns[1]], shell.values.size() + 2.0);
  std::vector<double> cells(data.rows());
  std::ranges::transform(key_of, cells.begin(), [&](std::int64_t key) {
    return key < 0 ? -1 : static_cast<std::int32_t>(key >> 32) * radix + static_cast<std::int32_t>(key);
  });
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

std::vector<std::int64_t> read_keys(const Dataset& data, const Feature& keyed) {
  const auto& type = dynamic_cast<const KeyedType&>(keyed.type());
  std::vector<std::int64_t> keys(data.rows());
  for (const Block& block : data.blocks()) {
    for (std::size_t done = 0; done < block.rows; done += KeyedType::kMostRows) {
      type.read_keys(keyed, *block.table, block.table_row + done,
                     std::min(KeyedType::kMostRows, block.rows - done), &keys[block.first + done]);
    }
  }
  return keys;
}

Levels find_levels(const Dataset& data, const InnerFolds& folds, const Feature& shell) {
  if (shell.columns.size() == 2) return pair_levels(data, folds, shell);
  const std::int32_t count = data.level_counts()[shell.columns[0]];
  std::vector<double> codes(data.rows());
  for (const Block& block : data.blocks())
    block.table->read(shell.columns[0], block.table_row, block.rows, codes.data() + block.first);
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

#include "base/transpose.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

namespace boscage {

// A counting sort, in which each thread has a run of rows and its own cursor into each column.
void transpose(Team& team, const Table& table, std::size_t value_bytes, std::int64_t* starts,
               std::int32_t* rows, char* values) {
  const Compressed& from = table.sparse;
  const auto entries = static_cast<std::size_t>(from.starts[table.rows]);
  // The cursors must not outweigh the entries.
  const std::size_t runs = std::clamp<std::size_t>(entries / (4 * table.columns + 1), 1, team.size());
  const auto first_row = [&](std::size_t run) { return table.rows * run / runs; };
  std::vector<std::vector<std::int64_t>> cursors(runs);
  team.for_each(runs, [&](std::size_t run, int) {
    cursors[run].resize(table.columns);
    std::for_each(from.indices + from.starts[first_row(run)], from.indices + from.starts[first_row(run + 1)],
                  [counts = cursors[run].data()](std::int32_t column) { ++counts[column]; });
  });
  std::int64_t next = 0;
  for (std::size_t column = 0; column < table.columns; ++column) {
    starts[column] = next;
    for (auto& cursor : cursors) next += std::exchange(cursor[column], next);
  }
  starts[table.columns] = next;
  team.for_each(runs, [&](std::size_t run, int) {
    const auto scatter = [&, cursor = cursors[run].data(), from = from](std::size_t bytes) {
      // Each entry goes to another place, so that of a later one is fetched ahead.
      constexpr std::int64_t kAhead = 24;
      const auto last_entry = static_cast<std::int64_t>(entries) - 1;
      for (std::size_t row = first_row(run), last = first_row(run + 1); row < last; ++row) {
        for (std::int64_t at = from.starts[row], end = from.starts[row + 1]; at < end; ++at) {
          const std::int64_t soon = cursor[from.indices[std::min(at + kAhead, last_entry)]];
          __builtin_prefetch(rows + soon, 1);
          __builtin_prefetch(values + soon * bytes, 1);
          const std::int64_t to = cursor[from.indices[at]]++;
          rows[to] = static_cast<std::int32_t>(row);
          std::memcpy(values + to * bytes, from.values.data + at * from.values.stride, bytes);
        }
      }
    };
    // A constant size makes the copy one move.
    value_bytes == 4 ? scatter(4) : value_bytes == 8 ? scatter(8) : scatter(value_bytes);
  });
}

}  // namespace boscage

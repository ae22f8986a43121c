#include "base/table.h"

#include <algorithm>
#include <utility>

#include "base/widen.h"

namespace boscage {

// Gallops from where the entry would be if the line's were evenly spread. That touches few cache lines.
std::int64_t Compressed::seek(std::size_t line, std::size_t index, std::size_t length) const {
  const std::int64_t first = starts[line];
  const std::int64_t end = starts[line + 1];
  if (index == 0 || first == end) return first;
  if (index >= length) return end;
  const auto wanted = static_cast<std::int64_t>(index);
  std::int64_t low = first + static_cast<std::int64_t>((end - first) * index / length);
  std::int64_t high = low;
  for (std::int64_t step = 8; low > first && indices[low - 1] >= wanted; step *= 2)
    high = std::exchange(low, std::max(low - step, first));
  for (std::int64_t step = 8; high < end && indices[high] < wanted; step *= 2)
    low = std::exchange(high, std::min(high + step, end));
  return std::lower_bound(indices + low, indices + high, wanted) - indices;
}

Table::Entries Table::entries_of(std::size_t column, std::size_t first, std::size_t count) const {
  const std::size_t begin = sparse.seek(column, first, rows);
  return {begin, sparse.seek(column, first + count, rows) - begin};
}

bool Compressed::is_well_formed(std::size_t lines, std::size_t length, std::int64_t entries) const {
  if (starts[0] != 0 || !std::is_sorted(starts, starts + lines + 1) || starts[lines] > entries) return false;
  for (std::size_t line = 0; line < lines; ++line) {
    const std::int64_t first = starts[line];
    const std::int64_t end = starts[line + 1];
    if (first == end) continue;
    int falls = 0;  // Without an early exit, the compiler vectorises the loop.
    for (std::int64_t at = first + 1; at < end; ++at) falls |= indices[at] <= indices[at - 1] ? 1 : 0;
    if (falls != 0 || indices[first] < 0 || static_cast<std::size_t>(indices[end - 1]) >= length)
      return false;
  }
  return true;
}

void Strided::read(std::size_t first, std::size_t count, double* out) const {
  BOSCAGE_KERNEL(widen_numbers)(type, data + static_cast<std::ptrdiff_t>(first) * stride, stride, count, out);
}

bool Table::is_row_major(Scalar type) const {
  if (layout != Layout::dense) return false;
  const std::size_t size = type == Scalar::f32 ? sizeof(float) : sizeof(double);
  const auto start = reinterpret_cast<std::uintptr_t>(dense[0].data);
  for (std::size_t column = 0; column < columns; ++column) {
    const Strided& cells = dense[column];
    if (cells.type != type || cells.stride != dense[0].stride ||
        reinterpret_cast<std::uintptr_t>(cells.data) != start + column * size) {
      return false;
    }
  }
  return true;
}

void Table::read(std::size_t column, std::size_t first, std::size_t count, double* out) const {
  if (layout == Layout::dense) {
    dense[column].read(first, count, out);
    return;
  }
  std::fill_n(out, count, sparse.absent);
  if (layout == Layout::sparse_columns) {
    const Entries entries = entries_of(column, first, count);
    for (std::size_t at = entries.first; at < entries.first + entries.count; ++at) {
      sparse.values.read(at, 1, out + (sparse.indices[at] - first));
    }
    return;
  }
  for (std::size_t row = first; row < first + count; ++row) {
    const std::int64_t at = sparse.seek(row, column, columns);
    if (at < sparse.starts[row + 1] && static_cast<std::size_t>(sparse.indices[at]) == column) {
      sparse.values.read(at, 1, out + (row - first));
    }
  }
}

}  // namespace boscage

// A view of the user's data where it lies. It owns only what was made of its texts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace boscage {

enum class Scalar : std::uint8_t { f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 };

// Numbers of one type, `stride` bytes apart. They need not be aligned.
struct Strided {
  const char* data = nullptr;
  std::ptrdiff_t stride = 0;
  Scalar type = Scalar::f64;

  void read(std::size_t first, std::size_t count, double* out) const;
};

// A compressed sparse matrix. Indices rise within each line.
struct Compressed {
  const std::int64_t* starts = nullptr;
  const std::int32_t* indices = nullptr;
  Strided values;
  double absent = 0;  // the value of an entry that is not stored; prediction also takes NaN

  // The position of the first entry of `line` whose index is `index` or more. Lines are `length` long.
  std::int64_t seek(std::size_t line, std::size_t index, std::size_t length) const;

  // Whether `lines` lines of this length, with at most this many entries in all, are as described above.
  bool is_well_formed(std::size_t lines, std::size_t length, std::int64_t entries) const;
};

struct Contents;

// Missing is NaN. A categorical column holds codes from 0, and a negative code for an unknown level.
struct Table {
  // Training takes sparse columns; prediction is fast on sparse rows.
  enum class Layout : std::uint8_t { dense, sparse_rows, sparse_columns };

  std::size_t rows = 0;
  std::size_t columns = 0;
  Layout layout = Layout::dense;
  std::vector<Strided> dense;
  Compressed sparse;
  std::vector<std::shared_ptr<const Contents>> contents{};  // by column, up to the last that has any

  // Null for a column of plain cells.
  const Contents* contents_of(std::size_t column) const {
    return column < contents.size() ? contents[column].get() : nullptr;
  }

  // Whether the cells of each row lie side by side, and are all of this floating-point type.
  bool is_row_major(Scalar type) const;

  // Of sparse columns: the positions of the entries that one has in `count` rows from row `first`.
  struct Entries {
    std::size_t first;
    std::size_t count;
  };
  Entries entries_of(std::size_t column, std::size_t first, std::size_t count) const;

  // Writes `count` values of one column, from row `first`.
  void read(std::size_t column, std::size_t first, std::size_t count, double* out) const;
};

}  // namespace boscage

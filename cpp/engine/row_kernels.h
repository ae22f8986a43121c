// The loops that move rows between nodes. `rows` are numbers within one group of blocks, rising.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"
#include "engine/row_source.h"

namespace boscage {

// A row goes left if (bytes[row] - shift) mod 256 <= limit. A shift of 1 sends bin 0, the missing values,
// right.
struct ByteTest {
  const std::uint8_t* bytes;
  std::uint8_t shift;
  std::uint8_t limit;
};

constexpr std::size_t kSpareRows = 32;

// Moves the rows that go left to the front, keeps the order on both sides, and returns how many went left.
// `spare` has room for count + kSpareRows.
template <Isa>
std::size_t partition_rows(std::uint16_t* rows, std::size_t count, ByteTest test, std::uint16_t* spare);

// Sets leaf_of[row] to `left` or `right`.
template <Isa>
void label_rows(const std::uint16_t* rows, std::size_t count, ByteTest test, std::uint32_t left,
                std::uint32_t right, std::uint32_t* leaf_of);

// Appends a bit to the path of each of a block's `count` rows: 1 if it goes right.
template <Isa>
void extend_paths(ByteTest test, std::size_t count, std::uint16_t* paths);

// Of `count` rows of the data set from `first`, less those out of bag.
template <Isa>
GradientSum sum_rows(std::size_t first, std::size_t count, const RowSource& source);

// Here `rows` are numbers within the data set.
template <Isa>
void quantize_rows(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                   GradientSum* gradients);

}  // namespace boscage

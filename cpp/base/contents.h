// What a column holds beyond one number a row: the tokens of texts, or vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/table.h"

namespace boscage {

// Each row has a bag of distinct tokens, which rows of one text share. All workers of a fit have the same
// bags.
struct Bags {
  std::size_t vocabulary = 0;  // tokens are below this
  std::vector<std::size_t> starts{0};
  std::vector<std::int32_t> tokens{};
  std::vector<std::int32_t> lengths{};  // in characters or tags, known or not
  std::vector<std::uint64_t> hashes{};  // of the whole texts
  std::vector<std::int32_t> of_row{};
  // Whether the user has said that the tokens matter, so that they need not prove it.
  bool is_declared = false;

  std::size_t size() const { return lengths.size(); }
  std::span<const std::int32_t> operator[](std::size_t bag) const {
    return {tokens.data() + starts[bag], tokens.data() + starts[bag + 1]};
  }
};

// The rows' vectors, end to end. A missing one is all NaN.
struct Vectors {
  std::size_t width = 0;
  Strided values{};
};

struct Contents {
  Bags bags{};
  Vectors vectors{};

  // The same for rows that hold the same, on any worker.
  std::uint64_t hash(std::size_t row) const;
};

}  // namespace boscage

#include "base/contents.h"

#include <bit>
#include <cmath>

#include "base/random.h"

namespace boscage {

std::uint64_t Contents::hash(std::size_t row) const {
  if (vectors.width == 0) return bags.hashes[bags.of_row[row]];
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < vectors.width; ++at) {
    double value = 0;
    vectors.values.read(row * vectors.width + at, 1, &value);
    sum += RandomKey(std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value))[at].bits();
  }
  return sum;
}

}  // namespace boscage

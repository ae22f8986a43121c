// Reading a sparse column costs a search and a few cache misses, however few entries it has there. So a
// thread reads several blocks of a sparse table as one.
#pragma once

#include <cstddef>
#include <vector>

#include "data/dataset.h"

namespace boscage {

// Neighbouring blocks of one part. Its rows may be too many to number in 16 bits.
struct Stretch : Block {
  std::size_t first_block;
  std::size_t end_block;
};

// All blocks, in enough stretches for this many threads. A block of a dense table stands alone.
std::vector<Stretch> join_blocks(const Dataset& data, std::size_t threads);

}  // namespace boscage

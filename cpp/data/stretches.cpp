#include "data/stretches.h"

#include <algorithm>

namespace boscage {
namespace {

constexpr std::size_t kMostJoinedBlocks = 8;

bool continues(const Block& before, const Block& next) {
  return next.table == before.table && next.is_validation == before.is_validation &&
         next.table_row == before.table_row + before.rows && next.first_id == before.first_id + before.rows;
}

}  // namespace

std::vector<Stretch> join_blocks(const Dataset& data, std::size_t threads) {
  const std::vector<Block>& blocks = data.blocks();
  const std::size_t most = std::min(blocks.size() / threads, kMostJoinedBlocks);
  std::vector<Stretch> stretches;
  for (std::size_t first = 0; first < blocks.size(); first = stretches.back().end_block) {
    Stretch joined{blocks[first], first, first + 1};
    const std::size_t end = std::min(blocks.size(), first + most);
    while (joined.table->layout == Table::Layout::sparse_columns && joined.end_block < end &&
           continues(joined, blocks[joined.end_block]))
      joined.rows += blocks[joined.end_block++].rows;
    stretches.push_back(joined);
  }
  return stretches;
}

}  // namespace boscage

// Blocks are small, so that many threads each get one. But every node pays for every part that its rows are
// kept in, so a few threads partition neighbouring blocks as one.
#pragma once

#include <algorithm>
#include <span>

#include "data/dataset.h"

namespace boscage {

// A group has at most kBlockRows rows.
class BlockGroups {
 public:
  // Each block alone.
  explicit BlockGroups(std::span<const Block> blocks) : blocks_(blocks) {}

  // The largest groups that keep the threads equally busy.
  BlockGroups(std::span<const Block> blocks, std::size_t threads) : blocks_(blocks) {
    if (blocks.empty()) return;
    const std::size_t most = kBlockRows / std::ranges::max(blocks, {}, &Block::rows).rows;
    for (std::size_t width = 2; width <= most; width *= 2) {
      const std::size_t groups = divide_up(blocks.size(), width);
      if (groups >= 4 * threads || (blocks.size() % (width * threads) == 0) || threads == 1) width_ = width;
    }
  }

  // In blocks.
  std::size_t width() const { return width_; }
  std::size_t size() const { return divide_up(blocks_.size(), width_); }
  std::size_t first_row(std::size_t group) const { return blocks_[group * width_].first; }
  std::size_t rows(std::size_t group) const {
    const Block& last = blocks_[std::min((group + 1) * width_, blocks_.size()) - 1];
    return last.first + last.rows - first_row(group);
  }

 private:
  std::span<const Block> blocks_;
  std::size_t width_ = 1;
};

}  // namespace boscage

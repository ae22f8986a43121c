// Which rows are in which node.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "data/dataset.h"
#include "engine/row_kernels.h"
#include "tree/split.h"
#include "tree/tree_settings.h"

namespace boscage {

// Row numbers within one block.
using BlockRows = std::span<const std::uint16_t>;

// Makes the test that tells the given rows of a block apart. `scratch` has a byte for each row of the block.
using Router = std::function<ByteTest(const Split& split, std::size_t block, BlockRows counted,
                                      BlockRows out_of_bag, std::uint8_t* scratch)>;

// The test for any split that is not a range of bytes: writes 0 for left and 1 for right.
template <class GoesLeft>
ByteTest route_each(BlockRows counted, BlockRows out_of_bag, std::uint8_t* scratch,
                    const GoesLeft& goes_left) {
  for (const BlockRows rows : {counted, out_of_bag}) {
    for (const std::uint16_t row : rows) scratch[row] = goes_left(row) ? 0 : 1;
  }
  return {scratch, 0, 0};
}

// Rows never leave their block. Each block keeps its own order of rows, in which a node is two runs: the rows
// that count, and those out of bag. So blocks are partitioned independently, on any thread or worker.
class RowPartitioner {
 public:
  RowPartitioner(const Dataset& data, Router route);

  void set_source(const RowSource& source) { source_ = source; }
  // Puts every row into the root, and returns their sum.
  GradientSum reset(Team& team, const TreeSettings& settings);
  void partition(Team& team, std::span<const Partition> partitions);
  void label_block(std::size_t block, std::span<const std::uint32_t> leaf_of_node,
                   std::uint32_t* leaf_of) const;

  const Dataset& data() const { return data_; }
  const RowSource& source() const { return source_; }
  // These two are over all workers.
  GradientSum total(std::int32_t node) const { return nodes_[node].total; }
  std::int64_t count(std::int32_t node) const { return source_.quantizer.rows(total(node)); }
  BlockRows counted(std::int32_t node, std::size_t block) const {
    return rows(block, share(node, block).counted);
  }

  // Calls visit(row within the data set) for the node's rows that count, in rising order.
  template <class Visit>
  void for_each_row(std::int32_t node, const Visit& visit) const {
    for (std::size_t block = 0; block < data_.blocks().size(); ++block) {
      const std::size_t first = data_.blocks()[block].first;
      for (const std::uint16_t row : counted(node, block)) visit(first + row);
    }
  }

 private:
  struct Range {
    std::uint16_t begin;
    std::uint16_t end;
  };
  struct Share {
    Range counted;
    Range out_of_bag;
  };
  struct NodeRows {
    GradientSum total;
    // A leaf that has rows of its own. Children of a last partition are labelled from their parent's rows.
    bool is_open_leaf;
  };

  const Share& share(std::int32_t node, std::size_t block) const {
    return shares_[node * data_.blocks().size() + block];
  }
  Share& share(std::int32_t node, std::size_t block) { return shares_[node * data_.blocks().size() + block]; }
  std::uint16_t* order(std::size_t block) const { return order_.data() + data_.blocks()[block].first; }
  BlockRows rows(std::size_t block, Range range) const {
    return {order(block) + range.begin, order(block) + range.end};
  }
  void partition_block(const Partition& partition, std::size_t block);
  void add_level(std::span<const Partition> level);
  void label_by_paths(std::size_t block, std::span<const std::uint32_t> leaf_of_node,
                      std::uint32_t* leaf_of) const;

  const Dataset& data_;
  Router route_;
  RowSource source_;
  Buffer<std::uint16_t> order_;
  std::vector<Share> shares_;  // by node, then block
  std::vector<NodeRows> nodes_;
  std::vector<Partition> last_partitions_;
  // In a symmetric tree a row's path, one bit for each level, is read from whole columns. Out-of-bag rows
  // then belong to no node, and are never moved. Both are empty for other trees.
  std::vector<Split> levels_;
  std::vector<std::int32_t> node_of_path_;
};

}  // namespace boscage

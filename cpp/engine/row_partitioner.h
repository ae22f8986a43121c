// Which rows are in which node.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "data/dataset.h"
#include "engine/block_groups.h"
#include "engine/row_kernels.h"
#include "tree/split.h"
#include "tree/tree_settings.h"

namespace boscage {

// Row numbers within one group of blocks.
using BlockRows = std::span<const std::uint16_t>;

// A stretch of a node's rows, as fractions of them.
struct RowShare {
  double from = 0;
  double to = 1;
};

// Makes the test that tells the given rows apart, in the group that starts with `block`. `scratch` has a byte
// for each row of the group.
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

// Rows never leave their group. Each group keeps its own order of rows, in which a node is two runs: the rows
// that count, and those out of bag. So groups are partitioned independently, on any thread or worker.
class RowPartitioner {
 public:
  // Without `joins_blocks`, each group is one block.
  RowPartitioner(const Dataset& data, Router route, bool joins_blocks);

  void set_source(const RowSource& source) { source_ = source; }
  // Puts every row into the root, and returns their sum.
  GradientSum reset(Team& team, const TreeSettings& settings);
  void partition(Team& team, std::span<const Partition> partitions);
  void label_group(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                   std::uint32_t* leaf_of) const;

  const Dataset& data() const { return data_; }
  const BlockGroups& groups() const { return groups_; }
  const RowSource& source() const { return source_; }
  // These two are over all workers.
  GradientSum total(std::int32_t node) const { return nodes_[node].total; }
  std::int64_t count(std::int32_t node) const { return source_.quantizer.rows(total(node)); }
  BlockRows counted(std::int32_t node, std::size_t group) const {
    return rows(group, share(node, group).counted);
  }

  // Calls visit(group, rows) for a share of the node's rows that count, in rising order.
  template <class Visit>
  void for_each_run(std::int32_t node, RowShare wanted, const Visit& visit) const {
    std::size_t skipped = 0;
    std::size_t left = SIZE_MAX;
    if (wanted.from > 0 || wanted.to < 1) {
      double all = 0;
      for (std::size_t group = 0; group < shares_.size(); ++group)
        all += static_cast<double>(counted(node, group).size());
      skipped = static_cast<std::size_t>(all * wanted.from);
      left = static_cast<std::size_t>(all * wanted.to) - skipped;
    }
    for (std::size_t group = 0; group < shares_.size() && left > 0; ++group) {
      const BlockRows own = counted(node, group);
      const std::size_t first = std::min(skipped, own.size());
      const std::size_t taken = std::min(left, own.size() - first);
      skipped -= first;
      left -= taken;
      if (taken > 0) visit(group, own.subspan(first, taken));
    }
  }

  // Calls visit(row within the data set) for all of them.
  template <class Visit>
  void for_each_row(std::int32_t node, const Visit& visit) const {
    for_each_run(node, {}, [&](std::size_t group, BlockRows run) {
      for (const std::uint16_t row : run) visit(groups_.first_row(group) + row);
    });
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

  const Share& share(std::int32_t node, std::size_t group) const { return shares_[group][node]; }
  Share& share(std::int32_t node, std::size_t group) { return shares_[group][node]; }
  std::uint16_t* order(std::size_t group) const { return order_.data() + groups_.first_row(group); }
  BlockRows rows(std::size_t group, Range range) const {
    return {order(group) + range.begin, order(group) + range.end};
  }
  ByteTest route(const Split& split, std::size_t group, BlockRows counted, BlockRows out_of_bag,
                 std::uint8_t* scratch) const {
    return route_(split, group * groups_.width(), counted, out_of_bag, scratch);
  }
  void partition_group(const Partition& partition, std::size_t group);
  void add_level(std::span<const Partition> level);
  void label_by_paths(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                      std::uint32_t* leaf_of) const;

  const Dataset& data_;
  Router route_;
  bool joins_blocks_;
  BlockGroups groups_;
  RowSource source_;
  Buffer<std::uint16_t> order_;
  std::vector<std::vector<Share>> shares_;  // by group, then node
  std::vector<NodeRows> nodes_;
  std::vector<Partition> last_partitions_;
  // In a symmetric tree a row's path, one bit for each level, is read from whole columns. Out-of-bag rows
  // then belong to no node, and are never moved. Both are empty for other trees.
  std::vector<Split> levels_;
  std::vector<std::int32_t> node_of_path_;
};

}  // namespace boscage

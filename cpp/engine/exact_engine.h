#pragma once

#include "data/ranked_matrix.h"
#include "engine/engine.h"
#include "engine/row_partitioner.h"

namespace boscage {

// Tries every threshold. Rows are sorted once for each feature, and stay sorted as nodes are partitioned.
class ExactEngine final : public Engine {
 public:
  ExactEngine(const Dataset& data, const RankedMatrix& matrix);

  const std::vector<std::int32_t>& usable_features() const override { return matrix_.usable_features(); }
  std::size_t batch_size(const Team&) const override { return 64; }
  GradientSum start_tree(Team& team, const SplitRule& rule, std::span<const std::int32_t> features) override;
  void search(Team& team, const SplitRule& rule, std::span<Search> searches) override;
  void partition(Team& team, std::span<Partition> partitions) override;
  void set_source(const RowSource& source) override { rows_.set_source(source); }
  const BlockGroups& groups() const override { return rows_.groups(); }
  void label_group(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                   std::uint32_t* leaf_of) const override {
    rows_.label_group(group, leaf_of_node, leaf_of);
  }

 private:
  struct Scratch {
    Buffer<GradientSum> sums;
    Buffer<std::uint32_t> ranks;
    Buffer<RankedRow> spare;
    std::vector<double> weights;
    SplitScratch split;
  };

  ByteTest route(const Split& split, std::size_t block, BlockRows counted, BlockRows out_of_bag,
                 std::uint8_t* scratch) const;
  std::span<RankedRow> rows_of(std::int32_t node, std::size_t position) const;
  Candidates sum_by_rank(std::span<const RankedRow> rows, bool needs_weights, Scratch& scratch) const;
  void prepare_scratch(const Team& team);

  const RankedMatrix& matrix_;
  RowPartitioner rows_;
  std::vector<std::int32_t> features_;
  Buffer<RankedRow> sorted_;         // for each of the tree's features; a node is the same run in all of them
  std::vector<std::size_t> starts_;  // of each node's run
  Buffer<GradientSum> gradients_;    // by row
  Buffer<std::uint8_t> goes_right_;  // by row
  std::vector<Scratch> scratch_;
};

}  // namespace boscage

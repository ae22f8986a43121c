// Finds splits: shows each node's sums, feature by feature, to the split rule.
#pragma once

#include <span>
#include <vector>

#include "engine/feature_tiles.h"
#include "engine/histogram_pool.h"
#include "engine/row_partitioner.h"
#include "tree/split_rule.h"

namespace boscage {

class HistogramEvaluator {
 public:
  HistogramEvaluator(const BinnedMatrix& matrix, const RowPartitioner& rows, const FeatureTiles& tiles,
                     HistogramPool& pool)
      : matrix_(matrix), rows_(rows), tiles_(tiles), pool_(pool) {}

  void prepare(const Team& team);

  // Replaces `best` if one of the tile's features has a better split of the node.
  void consider(const Search& search, Tile tile, const SplitRule& rule, int thread, Split& best);
  // The same for one dense feature, whose running sums may lie outside the pool.
  void consider_dense(const Search& search, std::int32_t feature, const GradientSum* sums,
                      const SplitRule& rule, int thread, Split& best);
  // The same, straight from the rows of a small node and a dense tile.
  void consider_rows(const Search& search, Tile tile, const SplitRule& rule, int thread, Split& best);
  // Gives every node of a symmetric level the one split that is best for them together.
  void search_shared(Team& team, const SplitRule& rule, std::span<Search> level);

 private:
  // Room for the parts of Candidates that a histogram does not hold as they are.
  struct Copies {
    std::vector<GradientSum> sums;
    std::vector<double> weights;
  };

  struct alignas(64) Scratch {
    std::array<GradientSum, kMaxBins + 1> bins{};  // zero between uses
    SplitScratch split;
    Copies copies;
    std::vector<std::uint16_t> listed;  // slots of a sparse panel
    // For the nodes of a symmetric level.
    std::vector<Candidates> level;
    std::vector<Copies> level_copies;
  };

  Candidates candidates(std::int32_t node, std::int32_t feature, const SplitRule& rule, Copies& copies) const;
  const double* running_weights(std::int32_t node, std::int32_t feature, std::vector<double>& weights) const;
  Candidates with_zeros(std::int32_t node, const Panel& panel, std::size_t slot, const SplitRule& rule,
                        Copies& copies) const;
  void consider_sparse(const Search& search, Tile tile, const SplitRule& rule, Scratch& scratch, Split& best);

  const BinnedMatrix& matrix_;
  const RowPartitioner& rows_;
  const FeatureTiles& tiles_;
  HistogramPool& pool_;
  std::vector<Scratch> scratch_;  // by thread
};

}  // namespace boscage

// Decides which nodes are summed from their rows, and cuts that work into tasks.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/feature_tiles.h"
#include "engine/histogram_pool.h"
#include "engine/row_partitioner.h"
#include "tree/split_rule.h"

namespace boscage {

// A node to sum from its rows, and perhaps its sibling to derive. Either search may be null.
struct HistogramJob {
  std::array<std::int32_t, 2> nodes;
  std::array<Search*, 2> searches;
  // Both have so few rows that their dense features are searched straight from rows, with no histogram.
  bool is_small;
  std::vector<Histogram> partials{};  // if the rows are shared among tasks

  bool has_sibling() const { return searches[1] != nullptr; }
};

struct HistogramTask {
  HistogramJob* job;
  Tile tile;
  std::size_t first_block;
  std::size_t last_block;
  GradientSum* partial;  // where an unfinished sum goes; null if this task also subtracts and searches
  double work = 0;
  std::array<Split, 2> best{};
};

struct HistogramTasks {
  std::vector<HistogramTask> sums;
  std::vector<HistogramTask> merges;  // finish the sums that have a `partial`
};

// Of two siblings only the smaller is summed from rows; the other is what remains of the parent.
class HistogramPlanner {
 public:
  HistogramPlanner(const BinnedMatrix& matrix, const RowPartitioner& rows, const FeatureTiles& tiles,
                   HistogramPool& pool);

  // Both of these take the histograms that the work needs from the pool.
  std::vector<HistogramJob> plan_jobs(const SplitRule& rule, std::span<Search> searches);
  HistogramTasks plan_tasks(const Team& team, std::vector<HistogramJob>& jobs);

 private:
  double work(const HistogramJob& job, const Tile& tile) const;

  const RowPartitioner& rows_;
  const FeatureTiles& tiles_;
  HistogramPool& pool_;
  bool has_sparse_;
  std::int64_t small_rows_ = 0;
};

}  // namespace boscage

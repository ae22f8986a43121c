// Decides which nodes are summed from their rows, and cuts that work into equal shares for the threads.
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

  bool has_sibling() const { return searches[1] != nullptr; }
};

struct HistogramTask {
  HistogramJob* job;
  Tile tile;
  RowShare rows{};
  // Where unfinished sums go, from the panel's first bin on; null if this task also subtracts and searches.
  // Those of a sparse panel are each bin's own, and not yet running sums.
  GradientSum* partial = nullptr;
  // What a merge adds to the node's own sums.
  std::span<const Buffer<GradientSum>> partials{};
  std::array<Split, 2> best{};
};

// Tasks in batches. A thread takes a whole batch.
struct TaskBatches {
  std::vector<HistogramTask> tasks;
  std::vector<std::size_t> ends;

  template <class Run>
  void run(Team& team, const Run& run_task) {
    team.for_each(ends.size(), [&](std::size_t batch, int thread) {
      for (std::size_t at = batch == 0 ? 0 : ends[batch - 1]; at < ends[batch]; ++at)
        run_task(tasks[at], thread);
    });
  }
};

struct HistogramTasks {
  TaskBatches sums;
  TaskBatches merges;  // finish the sums that have a `partial`
};

// Of two siblings only the smaller is summed from rows; the other is what remains of the parent.
class HistogramPlanner {
 public:
  HistogramPlanner(const BinnedMatrix& matrix, const RowPartitioner& rows, const FeatureTiles& tiles,
                   HistogramPool& pool);

  // Takes the histograms that the work needs from the pool.
  std::vector<HistogramJob> plan_jobs(const SplitRule& rule, std::span<Search> searches);
  // The tasks are good until the next call.
  HistogramTasks plan_tasks(const Team& team, std::vector<HistogramJob>& jobs);

 private:
  double work(const HistogramTask& task) const;
  bool cuts_by_rows(const HistogramTask& task) const;

  const RowPartitioner& rows_;
  const FeatureTiles& tiles_;
  HistogramPool& pool_;
  bool has_sparse_;
  std::int64_t small_rows_ = 0;
  std::size_t largest_panel_ = 0;              // in bins
  std::vector<Buffer<GradientSum>> partials_;  // one for each cut through a node's rows
};

}  // namespace boscage

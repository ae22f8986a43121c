#include "engine/histogram_engine.h"

#include <algorithm>
#include <limits>

#include "base/require.h"

namespace boscage {

HistogramEngine::HistogramEngine(const Dataset& data, const BinnedMatrix& matrix)
    : matrix_(matrix),
      rows_(data, std::bind_front(&HistogramEngine::route, this), !matrix.has_sparse_panels()),
      pool_(matrix) {}

std::size_t HistogramEngine::batch_size(const Team& team) const {
  const std::size_t affordable = pool_.capacity() / 8 + 1;
  // Workers meet once a batch. One thread does best to follow a branch while it is in the cache.
  if (!rows_.data().communicator().is_alone()) return 4 * affordable;
  return std::min<std::size_t>(affordable, team.size() == 1 ? 1 : 4 * team.size());
}

GradientSum HistogramEngine::start_tree(Team& team, const SplitRule& rule,
                                        std::span<const std::int32_t> features) {
  require(!rule.needs_weights() || rows_.data().communicator().is_alone(),
          "min_weight_fraction_leaf with weights needs all rows on one machine");
  builder_.prepare(team);
  evaluator_.prepare(team);
  pool_.reset();
  tiles_.select(matrix_, features);
  return rows_.reset(team, rule.settings());
}

void HistogramEngine::search(Team& team, const SplitRule& rule, std::span<Search> searches) {
  std::vector<HistogramJob> jobs = planner_.plan_jobs(rule, searches);
  HistogramTasks planned = planner_.plan_tasks(team, jobs);
  planned.sums.run(team, [&](HistogramTask& task, int thread) { run(task, rule, thread); });
  const bool is_alone = rows_.data().communicator().is_alone();
  if (!is_alone && !planned.merges.tasks.empty()) {
    planned.merges.run(team, [&](const HistogramTask& task, int) { builder_.merge(task); });
    builder_.merge_workers(planned.merges.tasks);
  }
  planned.merges.run(team, [&](HistogramTask& task, int thread) {
    if (is_alone) builder_.merge(task);
    builder_.subtract(task, rule, thread);
    consider(task, rule, thread);
  });

  for (const TaskBatches* batches : {&planned.sums, &planned.merges}) {
    for (const HistogramTask& task : batches->tasks) {
      for (const int side : {0, 1}) {
        if (Search* search = task.job->searches[side]) search->best.keep_better(task.best[side]);
      }
    }
  }
  if (rule.settings().symmetric) evaluator_.search_shared(team, rule, searches);
  release_unneeded(jobs, searches);
}

void HistogramEngine::run(HistogramTask& task, const SplitRule& rule, int thread) {
  if (task.tile.panel->is_sparse) {
    builder_.build_sparse(task, rule, thread);
    if (task.partial == nullptr) consider(task, rule, thread);
  } else if (task.job->is_small) {
    for (const int side : {0, 1}) {
      if (const Search* search = task.job->searches[side])
        evaluator_.consider_rows(*search, task.tile, rule, thread, task.best[side]);
    }
  } else {
    builder_.build_dense(task, thread, [&](std::int32_t feature, std::array<GradientSum*, 2> sums) {
      for (const int side : {0, 1}) {
        if (const Search* search = task.job->searches[side]; search != nullptr && !rule.settings().symmetric)
          evaluator_.consider_dense(*search, feature, sums[side], rule, thread, task.best[side]);
      }
    });
  }
}

void HistogramEngine::consider(HistogramTask& task, const SplitRule& rule, int thread) {
  if (rule.settings().symmetric) return;
  for (const int side : {0, 1}) {
    if (const Search* search = task.job->searches[side])
      evaluator_.consider(*search, task.tile, rule, thread, task.best[side]);
  }
}

// Over the budget, waiting nodes give up their histograms too, and both their children are summed from rows.
void HistogramEngine::release_unneeded(std::span<const HistogramJob> jobs, std::span<const Search> searches) {
  for (const HistogramJob& job : jobs) {
    if (job.searches[0] == nullptr) pool_.release(pool_[job.nodes[0]]);
  }
  for (const Search& search : searches) {
    if (search.best.feature < 0 || pool_.is_over_budget()) pool_.release(pool_[search.node]);
  }
}

void HistogramEngine::partition(Team& team, std::span<Partition> partitions) {
  for (Partition& partition : partitions) {
    pool_.pass_down(partition.node, partition.left_child);
    if (partition.is_last) pool_.release(pool_[partition.left_child]);
    Split& split = partition.split;
    if (split.is_category) continue;
    if (split.first_right == 0) {
      split.last_left = kMaxBins;
      split.threshold = std::numeric_limits<double>::infinity();
    } else {
      // The middle of a gap generalises better than either end.
      split.last_left = (split.last_left + split.first_right - 1) / 2;
      split.threshold = matrix_.feature(split.feature).edges[split.last_left - 1];
    }
  }
  rows_.partition(team, partitions);
}

ByteTest HistogramEngine::route(const Split& split, std::size_t block, BlockRows counted,
                                BlockRows out_of_bag, std::uint8_t* scratch) const {
  const std::uint8_t* bins = matrix_.column(split.feature, block, scratch);
  if (split.is_category) {
    std::array<bool, kMaxSetLevels + 1> goes_left{};
    for (std::uint32_t bin = 0; bin < matrix_.feature(split.feature).bins(); ++bin)
      goes_left[bin] = split.sends_left(bin);
    return route_each(counted, out_of_bag, scratch, [&](std::uint16_t row) { return goes_left[bins[row]]; });
  }
  const std::uint8_t shift = split.missing_left ? 0 : 1;
  return {bins, shift, static_cast<std::uint8_t>(split.last_left - shift)};
}

}  // namespace boscage

#include "engine/histogram_planner.h"

#include <algorithm>
#include <cmath>

namespace boscage {

namespace {

// Work is counted in updates of one bin by one row. Draining and searching a bin for two nodes costs about:
constexpr double kWorkPerBin = 4;
constexpr double kWorkPerFeature = 100;
constexpr double kLeastTaskWork = 6000;

// A share of a node's rows needs a histogram of its own, which only this many rows repay.
constexpr std::int64_t kLeastShareRows = 4096;

// Adds `task` as up to `count` tasks that share its features.
void cut(std::vector<HistogramTask>& tasks, HistogramTask task, std::size_t count) {
  const std::span<const std::int32_t> all = task.tile.features;
  count = std::min(count, all.size());
  for (std::size_t piece = 0; piece < count; ++piece) {
    const std::size_t first = all.size() * piece / count;
    task.tile.features = all.subspan(first, all.size() * (piece + 1) / count - first);
    tasks.push_back(task);
    tasks.back().work /= static_cast<double>(count);
  }
}

}  // namespace

HistogramPlanner::HistogramPlanner(const BinnedMatrix& matrix, const RowPartitioner& rows,
                                   const FeatureTiles& tiles, HistogramPool& pool)
    : rows_(rows), tiles_(tiles), pool_(pool), has_sparse_(matrix.has_sparse_panels()) {
  std::size_t dense_bins = 0;
  std::size_t dense_features = 0;
  for (const auto& shared : matrix.panels()) {
    const Panel& panel = *shared;
    dense_bins += panel.is_sparse ? 0 : panel.total_bins;
    dense_features += panel.is_sparse ? 0 : panel.features.size();
  }
  // With more rows than half the bins, most bins are touched anyway.
  if (dense_features > 0 && rows.data().communicator().is_alone())
    small_rows_ = static_cast<std::int64_t>(dense_bins / dense_features / 2);
}

std::vector<HistogramJob> HistogramPlanner::plan_jobs(const SplitRule& rule, std::span<Search> searches) {
  const auto rows = [&](std::int32_t node) { return rows_.count(node); };
  const std::int64_t small_rows = rule.settings().symmetric || rule.needs_weights() ? 0 : small_rows_;
  std::vector<HistogramJob> jobs;
  jobs.reserve(searches.size());
  const auto add = [&](std::int32_t node, Search* search, Search* sibling) {
    const bool is_small = rows(sibling != nullptr ? sibling->node : node) <= small_rows;
    jobs.push_back({{node, sibling != nullptr ? sibling->node : -1}, {search, sibling}, is_small});
    if (!is_small || has_sparse_) pool_[node] = pool_.take();
  };
  for (auto next = searches.begin(); next != searches.end();) {
    if (next->node == 0) {
      add(0, &*next++, nullptr);
      continue;
    }
    const std::int32_t left = next->node - (next->node + 1) % 2;
    std::array<Search*, 2> pair{};
    for (; next != searches.end() && next->node - left < 2 && next->node >= left; ++next)
      pair[next->node - left] = &*next;
    const int larger = rows(left) < rows(left + 1) ? 1 : 0;
    Histogram parent = std::move(pool_[left]);
    if (parent.sums && pair[larger] != nullptr && (has_sparse_ || rows(left + larger) > small_rows)) {
      pool_[left + larger] = std::move(parent);
      // A symmetric level is searched apart from its jobs, and often sends all of a node's rows one way.
      if (rule.settings().symmetric && rows(left + 1 - larger) == 0) continue;
      add(left + 1 - larger, pair[1 - larger], pair[larger]);
      continue;
    }
    pool_.release(parent);
    for (Search* search : pair) {
      if (search != nullptr) add(search->node, search, nullptr);
    }
  }
  return jobs;
}

double HistogramPlanner::work(const HistogramJob& job, const Tile& tile) const {
  const Panel& panel = *tile.panel;
  const double share = static_cast<double>(tile.features.size()) / static_cast<double>(panel.features.size());
  const auto count = static_cast<double>(rows_.count(job.nodes[0]));
  if (job.is_small && !panel.is_sparse) return static_cast<double>(tile.features.size()) * (4 * count + 60);
  const double updates = count * (panel.is_sparse ? 2 * panel.entries_per_row + 8 : panel.entries_per_row);
  return share * (updates + kWorkPerBin * static_cast<double>(panel.total_bins) +
                  kWorkPerFeature * static_cast<double>(panel.features.size()));
}

// A large node is shared out by rows, which needs a second step to merge the shares. A small one is shared
// out by features, so that each task sums, subtracts and searches sums that stay in its own cache.
HistogramTasks HistogramPlanner::plan_tasks(const Team& team, std::vector<HistogramJob>& jobs) {
  double all_work = 0;
  for (const HistogramJob& job : jobs) {
    for (const Tile& tile : tiles_.all()) all_work += work(job, tile);
  }
  const auto threads = static_cast<std::size_t>(team.size());
  // Finer tasks balance better, but each repeats the reading of rows, so only long jobs get many.
  const double tasks_per_thread = std::clamp(all_work / 1e6 / team.size(), 1.0, 8.0);
  const double grain =
      threads == 1 ? HUGE_VAL
                   : std::max(kLeastTaskWork, all_work / (std::floor(tasks_per_thread) * team.size()));
  const auto pieces = [&](double amount) {
    return static_cast<std::size_t>(std::max(std::ceil(amount / grain - 0.1), 1.0));
  };

  HistogramTasks tasks;
  tasks.sums.reserve(jobs.size() * tiles_.all().size());
  const std::size_t blocks = rows_.data().blocks().size();
  for (HistogramJob& job : jobs) {
    double heaviest = 0;
    for (const Tile& tile : tiles_.all()) heaviest = std::max(heaviest, work(job, tile));
    std::size_t shares = std::clamp<std::size_t>(rows_.count(job.nodes[0]) / kLeastShareRows, 1,
                                                 std::min(pieces(heaviest), blocks));
    if (shares > threads) shares -= shares % threads;
    const bool needs_merge = shares > 1 || !rows_.data().communicator().is_alone();
    for (std::size_t share = 0; share < shares; ++share) {
      GradientSum* partial = nullptr;
      if (needs_merge)
        partial = (share == 0 ? pool_[job.nodes[0]] : job.partials.emplace_back(pool_.take())).sums.data();
      for (const Tile& tile : tiles_.all()) {
        const double amount = work(job, tile) / static_cast<double>(shares);
        cut(tasks.sums, {&job, tile, blocks * share / shares, blocks * (share + 1) / shares, partial, amount},
            tile.panel->is_sparse || shares >= threads ? 1 : pieces(amount));
      }
    }
    if (!needs_merge) continue;
    for (const Tile& tile : tiles_.all())
      cut(tasks.merges, {&job, tile, 0, 0, nullptr}, divide_up(threads, jobs.size() * tiles_.all().size()));
  }
  return tasks;
}

}  // namespace boscage

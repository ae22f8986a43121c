#include "engine/histogram_planner.h"

#include <algorithm>
#include <cmath>

#include "engine/work_line.h"

namespace boscage {

namespace {

// In updates of one bin by one row. Reading a row; draining and searching a bin for two nodes; a feature.
constexpr double kWorkPerRow = 4;
constexpr double kWorkPerBin = 4;
constexpr double kWorkPerFeature = 100;
// Most sparse features are exhausted, untouched or ruled out by their bound.
constexpr double kSearchedSparseShare = 0.2;

// A cut through a node's rows needs sums of its own, and a second step to merge them. One through its
// features reads the rows again. The first is cheaper from this many rows.
constexpr std::int64_t kLeastShareRows = 4096;

double bins_of(const Tile& tile) {
  return static_cast<double>(tile.panel->total_bins * tile.features.size()) /
         static_cast<double>(tile.panel->features.size());
}

double search_work(const Tile& tile) {
  return (kWorkPerBin * bins_of(tile) + kWorkPerFeature * static_cast<double>(tile.features.size())) *
         (tile.panel->is_sparse ? kSearchedSparseShare : 1);
}

double merge_work(const HistogramTask& task) {
  return static_cast<double>(task.partials.size()) * bins_of(task.tile) + search_work(task.tile);
}

void append(TaskBatches& batches, const HistogramTask& task, std::size_t batch) {
  batches.ends.resize(batch + 1, batches.tasks.size());
  batches.tasks.push_back(task);
  ++batches.ends.back();
}

void add_by_features(TaskBatches& batches, WorkLine& line, HistogramTask task, double work, double least) {
  const std::span<const std::int32_t> all = task.tile.features;
  const auto place = [&](double share) { return std::lround(share * static_cast<double>(all.size())); };
  line.add(work, least, [&](double from, double to, std::size_t batch) {
    task.tile.features = {all.begin() + place(from), all.begin() + place(to)};
    if (!task.tile.features.empty()) append(batches, task, batch);
  });
}

}  // namespace

HistogramPlanner::HistogramPlanner(const BinnedMatrix& matrix, const RowPartitioner& rows,
                                   const FeatureTiles& tiles, HistogramPool& pool)
    : rows_(rows), tiles_(tiles), pool_(pool), has_sparse_(matrix.has_sparse_panels()) {
  std::size_t dense_bins = 0;
  std::size_t dense_features = 0;
  for (const auto& shared : matrix.panels()) {
    const Panel& panel = *shared;
    largest_panel_ = std::max(largest_panel_, panel.total_bins);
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

double HistogramPlanner::work(const HistogramTask& task) const {
  const Panel& panel = *task.tile.panel;
  const auto features = static_cast<double>(task.tile.features.size());
  const auto count = static_cast<double>(rows_.count(task.job->nodes[0]));
  if (task.job->is_small && !panel.is_sparse) return features * (4 * count + 60);
  const double entries = panel.entries_per_row * features / static_cast<double>(panel.features.size());
  return count * (panel.is_sparse ? 2 : 1) * (entries + kWorkPerRow) + search_work(task.tile);
}

bool HistogramPlanner::cuts_by_rows(const HistogramTask& task) const {
  return rows_.count(task.job->nodes[0]) >= kLeastShareRows;
}

HistogramTasks HistogramPlanner::plan_tasks(const Team& team, std::vector<HistogramJob>& jobs) {
  // Tile by tile, so that a thread meets the same features from one level to the next.
  const auto for_each_whole = [&](const auto& visit) {
    for (const Tile& tile : tiles_.all()) {
      for (HistogramJob& job : jobs) visit(HistogramTask{&job, tile});
    }
  };
  double length = 0;
  for_each_whole([&](const HistogramTask& task) { length += work(task); });
  WorkLine line(length, team.size());
  if (partials_.size() < line.cuts()) partials_.resize(line.cuts());

  const bool is_alone = rows_.data().communicator().is_alone();
  HistogramTasks planned;
  planned.sums.tasks.reserve(jobs.size() * tiles_.all().size() + line.cuts());
  planned.sums.ends.reserve(line.cuts() + 1);
  std::vector<HistogramTask> merges;
  std::size_t used = 0;
  for_each_whole([&](HistogramTask task) {
    const std::int32_t node = task.job->nodes[0];
    const auto own_sums = [&] { return pool_.sums_of(node, task.tile.panel->features[0]); };
    const std::size_t first_partial = used;
    if (!is_alone) task.partial = own_sums();
    if (cuts_by_rows(task)) {
      line.add(work(task), bins_of(task.tile), [&](double from, double to, std::size_t batch) {
        task.rows = {from, to};
        if (from > 0) {
          if (!partials_[used]) partials_[used] = Buffer<GradientSum>(largest_panel_);
          task.partial = partials_[used++].data();
        } else if (to < 1) {
          task.partial = own_sums();
        }
        append(planned.sums, task, batch);
      });
    } else {
      const double reading = kWorkPerRow * static_cast<double>(rows_.count(node));
      add_by_features(planned.sums, line, task, work(task),
                      task.tile.panel->is_sparse ? HUGE_VAL : reading / 4);
    }
    if (task.partial != nullptr)
      merges.push_back(
          {task.job, task.tile, {}, nullptr, {partials_.data() + first_partial, used - first_partial}});
  });
  if (merges.empty()) return planned;

  length = 0;
  for (const HistogramTask& task : merges) length += merge_work(task);
  WorkLine merge_line(length, team.size());
  planned.merges.tasks.reserve(merges.size() + merge_line.cuts());
  for (const HistogramTask& task : merges)
    add_by_features(planned.merges, merge_line, task, merge_work(task), 0);
  return planned;
}

}  // namespace boscage

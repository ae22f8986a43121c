// The part of HistogramEngine that decides what to sum, cuts the work into tasks, and rations memory.

#include <algorithm>
#include <cmath>

#include "engine/histogram_engine.h"

namespace boscage {
namespace {

// Past this, waiting nodes give up their histograms, and both their children are summed from rows.
constexpr std::size_t kMemoryBudget = std::size_t{256} << 20;

// Work is counted in updates of one bin by one row. Draining and searching a bin for two nodes costs about:
constexpr double kWorkPerBin = 4;
constexpr double kWorkPerFeature = 100;
constexpr double kLeastTaskWork = 6000;

// A share of a node's rows needs a histogram of its own, which only this many rows repay.
constexpr std::int64_t kLeastShareRows = 4096;

}  // namespace

std::size_t HistogramEngine::batch_size(const Team& team) const {
  const std::size_t affordable =
      kMemoryBudget / 8 / (sizeof(GradientSum) * std::max<std::size_t>(matrix_.total_bins(), 1)) + 1;
  // Workers meet once a batch. One thread does best to follow a branch while it is in the cache.
  if (!data().communicator().is_alone()) return 4 * affordable;
  return std::min<std::size_t>(affordable, team.size() == 1 ? 1 : 4 * team.size());
}

HistogramEngine::Histogram HistogramEngine::take_histogram() {
  ++histograms_in_use_;
  if (unused_.empty())
    return {Buffer<GradientSum>(matrix_.total_bins()),
            Buffer<GainBound>(has_sparse_ ? matrix_.feature_count() : 0)};
  Histogram histogram = std::move(unused_.back());
  unused_.pop_back();
  return histogram;
}

void HistogramEngine::release(Histogram& histogram) {
  if (!histogram.sums) return;
  --histograms_in_use_;
  unused_.push_back(std::move(histogram));
}

void HistogramEngine::release_unneeded(std::span<const Search> searches) {
  for (const Search& search : searches) {
    const bool is_over_budget =
        histograms_in_use_ * matrix_.total_bins() * sizeof(GradientSum) > kMemoryBudget;
    if (search.best.feature < 0 || is_over_budget) release(histograms_[search.node]);
  }
}

std::vector<HistogramEngine::Job> HistogramEngine::plan_jobs(const SplitRule& rule,
                                                             std::span<Search> searches) {
  const auto rows = [&](std::int32_t node) { return rule.quantizer().rows(total(node)); };
  const std::int64_t small_rows = rule.settings().symmetric || rule.needs_weights() ? 0 : small_rows_;
  std::vector<Job> jobs;
  jobs.reserve(searches.size());
  const auto add = [&](std::int32_t node, Search* search, Search* sibling) {
    const bool is_small = rows(sibling != nullptr ? sibling->node : node) <= small_rows;
    jobs.push_back({{node, sibling != nullptr ? sibling->node : -1}, {search, sibling}, is_small});
    if (!is_small || has_sparse_) histograms_[node] = take_histogram();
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
    Histogram parent = std::move(histograms_[left]);
    if (parent.sums && pair[larger] != nullptr && (has_sparse_ || rows(left + larger) > small_rows)) {
      histograms_[left + larger] = std::move(parent);
      // A symmetric level is searched apart from its jobs, and often sends all of a node's rows one way.
      if (rule.settings().symmetric && rows(left + 1 - larger) == 0) continue;
      add(left + 1 - larger, pair[1 - larger], pair[larger]);
      continue;
    }
    release(parent);
    for (Search* search : pair) {
      if (search != nullptr) add(search->node, search, nullptr);
    }
  }
  return jobs;
}

// A large node is shared out by rows, which needs a second step to merge the shares. A small one is shared
// out by features, so that each task sums, subtracts and searches sums that stay in its own cache.
void HistogramEngine::plan_tasks(const Team& team, std::vector<Job>& jobs, std::vector<Task>& sums,
                                 std::vector<Task>& merges) {
  const auto rows = [&](const Job& job) { return source().quantizer.rows(total(job.nodes[0])); };
  const auto work = [&](const Job& job, const Tile& tile) {
    const Panel& panel = *tile.panel;
    const double share =
        static_cast<double>(tile.features.size()) / static_cast<double>(panel.features.size());
    const auto count = static_cast<double>(rows(job));
    if (job.is_small && !panel.is_sparse) return static_cast<double>(tile.features.size()) * (4 * count + 60);
    const double updates = count * (panel.is_sparse ? 2 * panel.entries_per_row + 8 : panel.entries_per_row);
    return share * (updates + kWorkPerBin * static_cast<double>(panel.total_bins) +
                    kWorkPerFeature * static_cast<double>(panel.features.size()));
  };
  double all_work = 0;
  for (const Job& job : jobs) {
    for (const Tile& tile : tiles_) all_work += work(job, tile);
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
  const auto cut = [&](std::vector<Task>& tasks, Task task, std::size_t count) {
    const std::span<const std::int32_t> all = task.tile.features;
    count = std::min(count, all.size());
    for (std::size_t piece = 0; piece < count; ++piece) {
      const std::size_t first = all.size() * piece / count;
      task.tile.features = all.subspan(first, all.size() * (piece + 1) / count - first);
      tasks.push_back(task);
      tasks.back().work /= static_cast<double>(count);
    }
  };

  const std::size_t blocks = data().blocks().size();
  for (Job& job : jobs) {
    double heaviest = 0;
    for (const Tile& tile : tiles_) heaviest = std::max(heaviest, work(job, tile));
    std::size_t shares =
        std::clamp<std::size_t>(rows(job) / kLeastShareRows, 1, std::min(pieces(heaviest), blocks));
    if (shares > threads) shares -= shares % threads;
    const bool needs_merge = shares > 1 || !data().communicator().is_alone();
    for (std::size_t share = 0; share < shares; ++share) {
      GradientSum* partial = nullptr;
      if (needs_merge)
        partial = (share == 0 ? histograms_[job.nodes[0]] : job.partials.emplace_back(take_histogram()))
                      .sums.data();
      for (const Tile& tile : tiles_) {
        const double amount = work(job, tile) / static_cast<double>(shares);
        cut(sums, {&job, tile, blocks * share / shares, blocks * (share + 1) / shares, partial, amount},
            tile.panel->is_sparse || shares >= threads ? 1 : pieces(amount));
      }
    }
    if (!needs_merge) continue;
    for (const Tile& tile : tiles_)
      cut(merges, {&job, tile, 0, 0, nullptr}, divide_up(threads, jobs.size() * tiles_.size()));
  }
}

}  // namespace boscage

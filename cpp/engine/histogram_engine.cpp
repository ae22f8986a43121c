#include "engine/histogram_engine.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>

#include "base/require.h"

namespace boscage {

HistogramEngine::HistogramEngine(const Dataset& data, const BinnedMatrix& matrix)
    : RowEngine(data), matrix_(matrix) {
  std::size_t dense_bins = 0;
  std::size_t dense_features = 0;
  for (const Panel& panel : matrix.panels()) {
    has_sparse_ |= panel.is_sparse;
    dense_bins += panel.is_sparse ? 0 : panel.total_bins;
    dense_features += panel.is_sparse ? 0 : panel.features.size();
  }
  // With more rows than half the bins, most bins are touched anyway.
  if (dense_features > 0 && data.communicator().is_alone())
    small_rows_ = static_cast<std::int64_t>(dense_bins / dense_features / 2);
}

GradientSum HistogramEngine::start_tree(Team& team, const SplitRule& rule,
                                        std::span<const std::int32_t> features) {
  require(!rule.needs_weights() || data().communicator().is_alone(),
          "min_weight_fraction_leaf with weights needs all rows on one machine");
  constexpr std::size_t kDenseBins = Panel::kMaxDenseFeatures * kScratchStride;
  while (std::ssize(scratch_) < team.size()) {
    scratch_.push_back({std::vector<GradientSum>(has_sparse_ ? Panel::kMaxSparseBins : kDenseBins),
                        std::vector<GradientSum>(kDenseBins), std::vector<std::int64_t>(kDenseBins)});
  }
  for (Histogram& histogram : histograms_) release(histogram);
  histograms_.resize(1);
  narrow(features);
  return reset_rows(team, rule.settings());
}

void HistogramEngine::narrow(std::span<const std::int32_t> features) {
  is_in_tree_.assign(matrix_.feature_count(), 0);
  for (const std::int32_t feature : features) is_in_tree_[feature] = 1;
  summed_features_.clear();
  summed_features_.reserve(matrix_.feature_count());
  tiles_.clear();
  for (const Panel& panel : matrix_.panels()) {
    // A sparse row lists all its entries together, so the whole panel is summed.
    const std::size_t first = summed_features_.size();
    std::ranges::copy_if(panel.features, std::back_inserter(summed_features_),
                         [&](std::int32_t feature) { return panel.is_sparse || is_in_tree_[feature] != 0; });
    if (summed_features_.size() > first)
      tiles_.push_back({&panel, std::span(summed_features_).subspan(first)});
  }
}

Candidates HistogramEngine::candidates(std::int32_t node, std::int32_t feature, const SplitRule& rule,
                                       Copies& copies) const {
  const BinnedFeature& binned = matrix_.feature(feature);
  const bool is_sparse = has_sparse_ && matrix_.panels()[binned.panel].is_sparse;
  Candidates found{is_sparse ? with_zeros(node, feature, copies.sums) : sums_of(node, feature),
                   binned.bins()};
  if (!rule.needs_weights()) return found;
  std::vector<double>& weights = copies.weights;
  weights.assign(found.count, 0);
  std::uint8_t spread[kBlockRows];
  for (std::size_t block = 0; block < data().blocks().size(); ++block) {
    const std::uint8_t* bins = matrix_.column(feature, block, spread);
    for (const std::uint16_t row : counted(node, block))
      weights[bins[row]] += data().weight(data().blocks()[block].first + row);
  }
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  found.weights = weights.data();
  return found;
}

void HistogramEngine::consider(Task& task, Tile tile, const SplitRule& rule, Scratch& scratch) const {
  if (rule.settings().symmetric) return;
  for (const int side : {0, 1}) {
    const Search* search = task.job->searches[side];
    if (search == nullptr) continue;
    if (tile.panel->is_sparse) {
      consider_sparse(*search, tile, rule, scratch, task.best[side]);
      continue;
    }
    for (const std::int32_t feature : tile.features) {
      if (!search->allows(feature)) continue;
      rule.consider(*search, feature, candidates(search->node, feature, rule, scratch.copies), scratch.split,
                    task.best[side]);
    }
  }
}

void HistogramEngine::search(Team& team, const SplitRule& rule, std::span<Search> searches) {
  std::vector<Job> jobs = plan_jobs(rule, searches);
  std::vector<Task> sums;
  sums.reserve(jobs.size() * tiles_.size());
  std::vector<Task> merges;
  plan_tasks(team, jobs, sums, merges);

  // Longest first, so that the threads finish together.
  if (team.size() > 1) std::ranges::sort(sums, std::greater{}, &Task::work);
  std::atomic<std::size_t> next = 0;
  team.for_each(sums.size(), [&](std::size_t, int thread) { run(sums[next++], rule, scratch_[thread]); });
  const bool is_alone = data().communicator().is_alone();
  if (!is_alone && !merges.empty()) {
    team.for_each(merges.size(), [&](std::size_t task, int) { merge(merges[task]); });
    merge_workers(merges);
  }
  team.for_each(merges.size(), [&](std::size_t index, int thread) {
    Task& task = merges[index];
    if (is_alone) merge(task);
    subtract(task, rule);
    consider(task, task.tile, rule, scratch_[thread]);
  });

  for (const std::vector<Task>* tasks : {&sums, &merges}) {
    for (const Task& task : *tasks) {
      for (const int side : {0, 1}) {
        if (Search* search = task.job->searches[side]) search->best.keep_better(task.best[side]);
      }
    }
  }
  if (rule.settings().symmetric) search_shared(team, rule, searches);
  for (Job& job : jobs) {
    for (Histogram& partial : job.partials) release(partial);
    if (job.searches[0] == nullptr) release(histograms_[job.nodes[0]]);
  }
  release_unneeded(searches);
}

void HistogramEngine::search_shared(Team& team, const SplitRule& rule, std::span<Search> level) {
  std::vector<Split> found(team.size());
  team.for_each(summed_features_.size(), [&](std::size_t position, int thread) {
    const std::int32_t feature = summed_features_[position];
    if (is_in_tree_[feature] == 0 || !level[0].allows(feature)) return;
    Scratch& scratch = scratch_[thread];
    scratch.level.resize(level.size());
    if (scratch.level_copies.size() < level.size()) scratch.level_copies.resize(level.size());
    for (std::size_t at = 0; at < level.size(); ++at)
      scratch.level[at] = candidates(level[at].node, feature, rule, scratch.level_copies[at]);
    rule.consider_shared(level, feature, scratch.level, scratch.split, found[thread]);
  });
  Split shared;
  for (const Split& best : found) shared.keep_better(best);
  if (shared.feature < 0) return;
  for (Search& search : level)
    search.best =
        rule.share_of(shared, search, candidates(search.node, shared.feature, rule, scratch_[0].copies));
}

void HistogramEngine::partition(Team& team, std::span<Partition> partitions) {
  histograms_.resize(histograms_.size() + 2 * partitions.size());
  for (Partition& partition : partitions) {
    // The left child's place holds the parent's histogram until the children are searched.
    histograms_[partition.left_child] = std::move(histograms_[partition.node]);
    if (partition.is_last) release(histograms_[partition.left_child]);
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
  partition_nodes(team, partitions);
}

ByteTest HistogramEngine::route(const Split& split, std::size_t block, Rows counted, Rows out_of_bag,
                                std::uint8_t* scratch) const {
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

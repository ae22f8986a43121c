// The part of HistogramEngine that fills histograms.

#include <algorithm>
#include <functional>

#include "engine/histogram_engine.h"

namespace boscage {

namespace {

// Narrow sums and bundles each need a further pass over the sums, which takes this many rows to repay.
constexpr std::int64_t kLeastNarrowRows = 2048;
constexpr std::int64_t kLeastBundledRows = 400;

// `positions` rise, and have room for a whole row.
DenseTile tile_of(const std::uint8_t* bytes, std::size_t stride, const std::uint8_t* positions,
                  std::size_t count) {
  const bool is_run = positions[count - 1] - positions[0] + std::size_t{1} == count;
  return {bytes + (is_run ? positions[0] : 0), stride, count, is_run ? nullptr : positions};
}

}  // namespace

void HistogramEngine::add_rows(const Task& task, const DenseTile& tile, GradientSum* sums,
                               std::int64_t* narrow) const {
  const std::int32_t node = task.job->nodes[0];
  const std::int64_t node_rows = source().quantizer.rows(total(node));
  const bool is_narrow = source().is_uniform && node_rows >= kLeastNarrowRows;
  // Rows from several blocks are strung together, so that prefetching does not restart at each.
  constexpr std::size_t kChunk = kMostNarrowRows;
  std::uint32_t rows[kChunk + kPrefetchRows];
  std::size_t count = 0;
  const auto add = [&] {
    std::fill_n(rows + count, kPrefetchRows, rows[0]);
    if (is_narrow) {
      BOSCAGE_KERNEL(add_narrow)(rows, count, source(), tile, narrow);
      BOSCAGE_KERNEL(widen)(narrow, tile.features * kScratchStride, total(node).packed / node_rows, sums);
    } else {
      BOSCAGE_KERNEL(add_dense)(rows, count, source(), tile, sums);
    }
    count = 0;
  };
  for (std::size_t block = task.first_block; block < task.last_block; ++block) {
    const auto first = static_cast<std::uint32_t>(data().blocks()[block].first);
    for (Rows left = counted(node, block); !left.empty();) {
      const std::size_t taken = std::min(left.size(), kChunk - count);
      std::ranges::transform(left.first(taken), rows + count,
                             [first](std::uint16_t row) { return first + row; });
      left = left.subspan(taken);
      count += taken;
      if (count == kChunk) add();
    }
  }
  if (count > 0) add();
}

void HistogramEngine::sum_dense(const Task& task, Scratch& scratch) const {
  const auto& [panel, features] = task.tile;
  std::uint8_t picks[Panel::kMaxDenseFeatures]{};
  if (panel->by_bundle && source().quantizer.rows(total(task.job->nodes[0])) >= kLeastBundledRows) {
    std::ranges::transform(features, picks,
                           [&](std::int32_t feature) { return matrix_.feature(feature).bundle; });
    const std::size_t bundles = std::unique(picks, picks + features.size()) - picks;
    add_rows(task, tile_of(panel->by_bundle.data(), panel->bundle_stride, picks, bundles),
             scratch.bundles.data(), scratch.narrow.data());
    for (std::size_t at = 0; at < bundles; ++at)
      unbundle(*panel, picks[at], &scratch.bundles[at * kScratchStride], features, scratch.bins.data());
  } else {
    std::ranges::transform(features, picks,
                           [&](std::int32_t feature) { return matrix_.feature(feature).slot; });
    add_rows(task, tile_of(panel->by_row.data(), panel->row_stride, picks, features.size()),
             scratch.bins.data(), scratch.narrow.data());
  }
}

// Peels off the highest digit: each of its values owns a run of sums, and the runs add up to the lower
// digits'.
void HistogramEngine::unbundle(const Panel& panel, std::size_t bundle, GradientSum* joint,
                               std::span<const std::int32_t> wanted, GradientSum* bins) const {
  const std::span members(&panel.features[panel.bundle_starts[bundle]],
                          panel.bundle_starts[bundle + 1] - panel.bundle_starts[bundle]);
  std::size_t size = 1;
  for (const std::int32_t index : members) size *= matrix_.feature(index).digits();
  for (std::size_t at = members.size(); at-- > 0;) {
    const std::int32_t index = members[at];
    const BinnedFeature& feature = matrix_.feature(index);
    const auto place = std::ranges::find(wanted, index);
    GradientSum unwanted[kScratchStride];
    GradientSum* const sums =
        (place != wanted.end() ? bins + (place - wanted.begin()) * kScratchStride : unwanted) +
        feature.first_digit_bin();
    size /= feature.digits();
    BOSCAGE_KERNEL(fold_runs)(joint, feature.digits(), size, sums);
  }
  joint[0] = {};
}

void HistogramEngine::run(Task& task, const SplitRule& rule, Scratch& scratch) const {
  const Job& job = *task.job;
  if (task.tile.panel->is_sparse) {
    sum_sparse(task, rule, scratch);
    if (task.partial == nullptr) consider(task, task.tile, rule, scratch);
    return;
  }
  if (job.is_small) {
    for (const int side : {0, 1}) {
      if (job.searches[side] != nullptr)
        search_small(*job.searches[side], task.tile, rule, scratch, task.best[side]);
    }
    return;
  }
  GradientSum* bins = scratch.bins.data();
  sum_dense(task, scratch);
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  for (const std::int32_t index : task.tile.features) {
    const BinnedFeature& feature = matrix_.feature(index);
    if (task.partial != nullptr) {
      drain_feature(bins, feature.bins(), task.partial + feature.first_bin, nullptr);
    } else {
      drain_feature(bins, feature.bins(), sums_of(job.nodes[0], index),
                    job.has_sibling() ? sums_of(job.nodes[1], index) : nullptr);
      consider(task, {task.tile.panel, {&index, 1}}, rule, scratch);
    }
    bins += kScratchStride;
  }
}

void HistogramEngine::search_small(const Search& search, Tile tile, const SplitRule& rule, Scratch& scratch,
                                   Split& best) const {
  constexpr std::size_t kMostRows = (kMaxBins + 1) / 2;
  constexpr std::size_t kWidth = Panel::kMaxDenseFeatures;
  std::uint32_t rows[kMostRows];
  std::uint8_t bytes[kMostRows][kWidth];
  std::size_t count = 0;
  for_each_row(search.node, [&](std::size_t row) {
    std::copy_n(tile.panel->by_row.data() + row * tile.panel->row_stride, kWidth, bytes[count]);
    rows[count++] = row;
  });
  GradientSum gradients[kMostRows];
  BOSCAGE_KERNEL(quantize_rows)(rows, count, source(), gradients);
  GradientSum sums[kMostRows + 1];
  std::uint32_t bins[kMostRows + 1];
  const auto sum_feature = BOSCAGE_KERNEL(sum_touched);
  for (const std::int32_t feature : tile.features) {
    if (!search.allows(feature)) continue;
    const std::uint8_t* column = &bytes[0][0] + matrix_.feature(feature).slot;
    const std::size_t found = sum_feature(column, kWidth, gradients, count, scratch.bins.data(), sums, bins);
    rule.consider(search, feature, {sums, found, bins}, scratch.split, best);
  }
}

void HistogramEngine::merge(const Task& task) const {
  for (const std::int32_t index : task.tile.features) {
    const BinnedFeature& feature = matrix_.feature(index);
    GradientSum* const sums = sums_of(task.job->nodes[0], index);
    for (const Histogram& partial : task.job->partials) {
      std::transform(sums, sums + feature.bins(), partial.sums.data() + feature.first_bin, sums, std::plus{});
    }
  }
}

// The one exchange of a batch. It comes before subtraction, so only the smaller siblings travel.
void HistogramEngine::merge_workers(const std::vector<Task>& merges) const {
  const auto for_each_sum = [&](const auto& visit) {
    for (const Task& task : merges) {
      for (const std::int32_t feature : task.tile.features) {
        std::for_each_n(sums_of(task.job->nodes[0], feature), matrix_.feature(feature).bins(), visit);
      }
    }
  };
  std::vector<std::int64_t> words;
  for_each_sum([&](const GradientSum& sum) { words.insert(words.end(), {sum.gradient, sum.packed}); });
  data().communicator().all_reduce(words);
  const std::int64_t* word = words.data();
  for_each_sum([&](GradientSum& sum) { sum = {*word++, *word++}; });
}

void HistogramEngine::subtract(const Task& task, const SplitRule& rule) const {
  for (const std::int32_t feature : task.tile.features) {
    const GradientSum* const sums = sums_of(task.job->nodes[0], feature);
    if (task.tile.panel->is_sparse) {
      settle_sparse(*task.job, feature, sums, rule);
    } else if (task.job->has_sibling()) {
      GradientSum* const parent = sums_of(task.job->nodes[1], feature);
      std::transform(parent, parent + matrix_.feature(feature).bins(), sums, parent, std::minus{});
    }
  }
}

}  // namespace boscage

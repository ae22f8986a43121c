#include "engine/histogram_builder.h"

#include <algorithm>
#include <functional>

namespace boscage {

namespace {

// Narrow sums and bundles each need a further pass over the sums, which takes this many rows to repay.
constexpr std::int64_t kLeastNarrowRows = 400;
constexpr std::int64_t kLeastBundledRows = 400;

template <class T>
Buffer<T> zeros(std::size_t size) {
  Buffer<T> items(size);
  std::fill_n(items.data(), size, T{});
  return items;
}

// `positions` rise, and have room for a whole row.
DenseTile tile_of(const std::uint8_t* bytes, std::size_t stride, const std::uint8_t* positions,
                  std::size_t count) {
  const bool is_run = positions[count - 1] - positions[0] + std::size_t{1} == count;
  return {bytes + (is_run ? positions[0] : 0), stride, count, is_run ? nullptr : positions};
}

}  // namespace

void HistogramBuilder::prepare(const Team& team) {
  if (std::ssize(scratch_) < team.size()) scratch_.resize(team.size());
}

HistogramBuilder::Scratch& HistogramBuilder::scratch_of(int thread) {
  constexpr std::size_t kDenseBins = Panel::kMaxDenseFeatures * kScratchStride;
  if (!scratch_[thread].bins) {
    const std::size_t sparse_bins = matrix_.has_sparse_panels() ? Panel::kMaxSparseBins : 0;
    scratch_[thread] = {zeros<GradientSum>(std::max(sparse_bins, kDenseBins)), zeros<GradientSum>(kDenseBins),
                        zeros<std::int64_t>(kDenseBins), zeros<std::uint8_t>(sparse_bins),
                        Buffer<std::uint16_t>(sparse_bins)};
  }
  return scratch_[thread];
}

void HistogramBuilder::add_rows(const HistogramTask& task, const DenseTile& tile, GradientSum* sums,
                                std::int64_t* narrow) const {
  const std::int32_t node = task.job->nodes[0];
  const std::int64_t node_rows = rows_.count(node);
  const RowSource& source = rows_.source();
  const bool is_narrow = (source.is_uniform || source.is_coarse) &&
                         static_cast<double>(node_rows) * (task.rows.to - task.rows.from) >= kLeastNarrowRows;
  // Rows from several groups are strung together, so that prefetching does not restart at each.
  constexpr std::size_t kChunk = kMostNarrowRows;
  std::uint32_t rows[kChunk + kPrefetchRows];
  std::size_t count = 0;
  const auto add = [&] {
    std::fill_n(rows + count, kPrefetchRows, rows[0]);
    if (is_narrow) {
      count = BOSCAGE_KERNEL(add_narrow)(rows, count, source, tile, narrow);
      BOSCAGE_KERNEL(widen)(narrow, tile.features * kScratchStride, source,
                            source.is_uniform ? rows_.total(node).packed / node_rows : 1, sums);
    }
    BOSCAGE_KERNEL(add_dense)(rows, count, source, tile, sums);
    count = 0;
  };
  rows_.for_each_run(node, task.rows, [&](std::size_t group, BlockRows left) {
    const auto first = static_cast<std::uint32_t>(rows_.groups().first_row(group));
    while (!left.empty()) {
      const std::size_t taken = std::min(left.size(), kChunk - count);
      std::ranges::transform(left.first(taken), rows + count,
                             [first](std::uint16_t row) { return first + row; });
      left = left.subspan(taken);
      count += taken;
      if (count == kChunk) add();
    }
  });
  if (count > 0) add();
}

void HistogramBuilder::sum_dense(const HistogramTask& task, Scratch& scratch) const {
  const auto& [panel, features] = task.tile;
  std::uint8_t picks[Panel::kMaxDenseFeatures]{};
  if (panel->by_bundle && rows_.count(task.job->nodes[0]) >= kLeastBundledRows) {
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
void HistogramBuilder::unbundle(const Panel& panel, std::size_t bundle, GradientSum* joint,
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

void HistogramBuilder::merge(const HistogramTask& task) const {
  const auto add = [&](std::int32_t first, std::int32_t last) {
    const std::size_t place = place_in_panel(task.tile, first);
    const std::size_t bins = place_in_panel(task.tile, last) + matrix_.feature(last).bins() - place;
    for (const Buffer<GradientSum>& partial : task.partials)
      BOSCAGE_KERNEL(add_sums)(&partial[place], bins, pool_.sums_of(task.job->nodes[0], first));
  };
  // A sparse tile's bins have no gaps.
  if (task.tile.panel->is_sparse) return add(task.tile.features.front(), task.tile.features.back());
  for (const std::int32_t feature : task.tile.features) add(feature, feature);
}

// The one exchange of a batch. It comes before subtraction, so only the smaller siblings travel.
void HistogramBuilder::merge_workers(const std::vector<HistogramTask>& merges) const {
  const auto for_each_sum = [&](const auto& visit) {
    for (const HistogramTask& task : merges) {
      for (const std::int32_t feature : task.tile.features) {
        std::for_each_n(pool_.sums_of(task.job->nodes[0], feature), matrix_.feature(feature).bins(), visit);
      }
    }
  };
  std::vector<std::int64_t> words;
  for_each_sum([&](const GradientSum& sum) { words.insert(words.end(), {sum.gradient, sum.packed}); });
  rows_.data().communicator().all_reduce(words);
  const std::int64_t* word = words.data();
  for_each_sum([&](GradientSum& sum) { sum = {*word++, *word++}; });
}

void HistogramBuilder::subtract(const HistogramTask& task, const SplitRule& rule, int thread) {
  const auto [node, sibling] = task.job->nodes;
  if (const Panel& panel = *task.tile.panel; panel.is_sparse) {
    settle_sparse(task, open_slots(task, scratch_of(thread)), pool_.sums_of(node, panel.features[0]), rule);
  } else if (task.job->has_sibling()) {
    for (const std::int32_t feature : task.tile.features) {
      GradientSum* const parent = pool_.sums_of(sibling, feature);
      std::transform(parent, parent + matrix_.feature(feature).bins(), pool_.sums_of(node, feature), parent,
                     std::minus{});
    }
  }
}

}  // namespace boscage

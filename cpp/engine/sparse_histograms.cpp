// The part of HistogramBuilder for sparse panels. Their features are many and short, so a node visits only
// those that it or its sibling may still split on, and reads nothing of them but their SparseSlot.

#include <algorithm>
#include <cstring>
#include <utility>

#include "engine/histogram_builder.h"

namespace boscage {

void HistogramBuilder::add_sparse_rows(const HistogramTask& task, GradientSum* sums, SlotMarks marks) const {
  // With sparse panels, each group is one block.
  rows_.for_each_run(task.job->nodes[0], task.rows, [&](std::size_t block, BlockRows rows) {
    const SparseBlock& sparse = task.tile.panel->blocks[block];
    BOSCAGE_KERNEL(add_sparse)(
        rows.data(), rows.size(), rows_.source(),
        {rows_.data().blocks()[block].first, sparse.row_starts.data(), sparse.row_bins.data()}, sums, marks);
  });
}

std::span<std::uint16_t> HistogramBuilder::open_slots(const HistogramTask& task, Scratch& scratch) const {
  const Panel& panel = *task.tile.panel;
  const std::size_t first = matrix_.feature(task.tile.features[0]).slot;
  const std::size_t end = first + task.tile.features.size();
  GainBound* const own = pool_.bounds_of(task.job->nodes[0], panel);
  std::fill(own + first, own + end, kExhausted);
  std::uint16_t* const slots = scratch.slots.data();
  std::size_t count = 0;
  const auto list = [&](const auto& is_open) {
    for (std::size_t slot = first; slot < end; ++slot) {
      slots[count] = slot;
      count += static_cast<std::size_t>(is_open(slot));
    }
  };
  // A parent has exhausted the features that the tree did not select.
  if (task.job->has_sibling()) {
    const GainBound* const parent = pool_.bounds_of(task.job->nodes[1], panel);
    list([&](std::size_t slot) { return !is_exhausted(parent[slot]); });
  } else {
    list([&](std::size_t slot) { return tiles_.has(panel.features[slot]); });
  }
  return {slots, count};
}

void HistogramBuilder::build_sparse(const HistogramTask& task, const SplitRule& rule, int thread) {
  const Panel& panel = *task.tile.panel;
  if (task.partial != nullptr) {
    std::fill_n(task.partial, panel.total_bins, GradientSum{});
    add_sparse_rows(task, task.partial, {});
    return;
  }
  Scratch& scratch = scratch_of(thread);
  const std::span<std::uint16_t> slots = open_slots(task, scratch);
  if (slots.empty()) return;
  GradientSum* const bins = scratch.bins.data();
  // Many rows touch most features. A symmetric level needs the sums of every node, even if they are zero.
  const double entries = static_cast<double>(rows_.count(task.job->nodes[0])) * panel.entries_per_row;
  if (rule.settings().symmetric || entries >= static_cast<double>(panel.total_bins)) {
    add_sparse_rows(task, bins, {});
    settle_sparse(task, slots, bins, rule);
    if (slots.size() < panel.slots.size()) std::fill_n(bins, panel.total_bins, GradientSum{});
    return;
  }
  std::uint8_t* const has_entries = scratch.has_entries.data();
  add_sparse_rows(task, bins, {panel.slot_of_bin.data(), has_entries});
  std::size_t touched = 0;
  for (const std::uint16_t slot : slots) {
    slots[touched] = slot;
    touched += std::exchange(has_entries[slot], 0);
  }
  settle_sparse(task, slots.first(touched), bins, rule);
  // The marks that remain are those of exhausted features.
  const std::uint8_t* const end = has_entries + panel.slots.size();
  for (std::uint8_t* mark = has_entries;
       (mark = static_cast<std::uint8_t*>(std::memchr(mark, 1, end - mark))) != nullptr; *mark++ = 0) {
    const SparseSlot& slot = panel.slots[mark - has_entries];
    std::fill_n(bins + slot.first_bin, slot.bins, GradientSum{});
  }
}

void HistogramBuilder::settle_sparse(const HistogramTask& task, std::span<const std::uint16_t> slots,
                                     GradientSum* bins, const SplitRule& rule) const {
  const HistogramJob& job = *task.job;
  const Panel& panel = *task.tile.panel;
  const Quantizer grid = rule.quantizer();
  const std::int64_t least_rows = rule.settings().symmetric ? 0 : rule.min_leaf_rows();
  GradientSum* const own = pool_.sums_of(job.nodes[0], panel.features[0]);
  GainBound* const own_bounds = pool_.bounds_of(job.nodes[0], panel);
  GradientSum* const parent = job.has_sibling() ? pool_.sums_of(job.nodes[1], panel.features[0]) : nullptr;
  GainBound* const parent_bounds = job.has_sibling() ? pool_.bounds_of(job.nodes[1], panel) : nullptr;
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  alignas(64) GradientSum sums[kScratchStride];
  for (const std::uint16_t slot : slots) {
    const std::size_t first = panel.slots[slot].first_bin;
    const std::size_t count = panel.slots[slot].bins;
    GradientSum* const rest = parent != nullptr ? parent + first : nullptr;
    drain_feature(bins + first, count, sums, rest, rest);
    if (grid.rows(sums[count - 1]) >= least_rows) {
      std::copy_n(sums, count, own + first);
      own_bounds[slot] = kUnmeasured;
    }
    if (rest != nullptr)
      parent_bounds[slot] = grid.rows(rest[count - 1]) < least_rows ? kExhausted : kUnmeasured;
  }
}

}  // namespace boscage

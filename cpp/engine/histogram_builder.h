// Fills histograms: from rows, from the shares of other tasks and workers, and by subtraction.
#pragma once

#include <span>
#include <vector>

#include "engine/histogram_kernels.h"
#include "engine/histogram_planner.h"
#include "engine/sparse_kernels.h"

namespace boscage {

class HistogramBuilder {
 public:
  HistogramBuilder(const BinnedMatrix& matrix, const RowPartitioner& rows, const FeatureTiles& tiles,
                   HistogramPool& pool)
      : matrix_(matrix), rows_(rows), tiles_(tiles), pool_(pool) {}

  void prepare(const Team& team);

  // These two sum the task's rows into its `partial`, or else into both nodes of its job. In the second case
  // finished(feature, each node's sums) is called as each is done, while they are still in the cache.
  template <class Finished>
  void build_dense(const HistogramTask& task, int thread, const Finished& finished);
  void build_sparse(const HistogramTask& task, const SplitRule& rule, int thread);

  // The steps that finish partial sums, in this order.
  void merge(const HistogramTask& task) const;
  void merge_workers(const std::vector<HistogramTask>& merges) const;
  void subtract(const HistogramTask& task, const SplitRule& rule, int thread);

 private:
  struct alignas(64) Scratch {
    // These four are zero between uses.
    Buffer<GradientSum> bins;
    Buffer<GradientSum> bundles;
    Buffer<std::int64_t> narrow;
    Buffer<std::uint8_t> has_entries;  // by slot of a sparse panel
    Buffer<std::uint16_t> slots;
  };

  // Made by the thread that first needs it.
  Scratch& scratch_of(int thread);
  // Where a feature's sums lie among those of its panel.
  std::size_t place_in_panel(const Tile& tile, std::int32_t feature) const {
    return matrix_.feature(feature).first_bin - matrix_.feature(tile.panel->features[0]).first_bin;
  }
  void add_rows(const HistogramTask& task, const DenseTile& tile, GradientSum* sums,
                std::int64_t* narrow) const;
  void sum_dense(const HistogramTask& task, Scratch& scratch) const;
  void unbundle(const Panel& panel, std::size_t bundle, GradientSum* joint,
                std::span<const std::int32_t> wanted, GradientSum* bins) const;
  void add_sparse_rows(const HistogramTask& task, GradientSum* sums, SlotMarks marks) const;
  // Lists the tile's slots that are still worth summing. All begin as exhausted in the job's first node.
  std::span<std::uint16_t> open_slots(const HistogramTask& task, Scratch& scratch) const;
  // Moves these slots' finished `bins` into running sums of the job's node, and takes them from its sibling.
  void settle_sparse(const HistogramTask& task, std::span<const std::uint16_t> slots, GradientSum* bins,
                     const SplitRule& rule) const;

  const BinnedMatrix& matrix_;
  const RowPartitioner& rows_;
  const FeatureTiles& tiles_;
  HistogramPool& pool_;
  std::vector<Scratch> scratch_;  // by thread
};

template <class Finished>
void HistogramBuilder::build_dense(const HistogramTask& task, int thread, const Finished& finished) {
  const HistogramJob& job = *task.job;
  sum_dense(task, scratch_of(thread));
  GradientSum* bins = scratch_[thread].bins.data();
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  // Sums that no child will need never leave the nearest cache.
  alignas(64) GradientSum passing[2][kScratchStride];
  const auto place = [&](int side, std::int32_t feature) {
    const bool is_kept = job.searches[side] != nullptr && !job.searches[side]->is_final;
    return is_kept ? pool_.sums_of(job.nodes[side], feature) : passing[side];
  };
  for (const std::int32_t index : task.tile.features) {
    const std::size_t count = matrix_.feature(index).bins();
    if (task.partial != nullptr) {
      drain_feature(bins, count, task.partial + place_in_panel(task.tile, index), nullptr, nullptr);
    } else {
      const std::array<GradientSum*, 2> sums{place(0, index), place(1, index)};
      drain_feature(bins, count, sums[0], job.has_sibling() ? pool_.sums_of(job.nodes[1], index) : nullptr,
                    sums[1]);
      finished(index, sums);
    }
    bins += kScratchStride;
  }
}

}  // namespace boscage

// Fills histograms: from rows, from the shares of other tasks and workers, and by subtraction.
#pragma once

#include <span>
#include <vector>

#include "engine/histogram_kernels.h"
#include "engine/histogram_planner.h"

namespace boscage {

class HistogramBuilder {
 public:
  HistogramBuilder(const BinnedMatrix& matrix, const RowPartitioner& rows, const FeatureTiles& tiles,
                   HistogramPool& pool)
      : matrix_(matrix), rows_(rows), tiles_(tiles), pool_(pool) {}

  void prepare(const Team& team);

  // These two sum the task's rows into its `partial`, or else into both nodes of its job. In the second case
  // finished(feature) is called as each is done, while its sums are still in the cache.
  template <class Finished>
  void build_dense(const HistogramTask& task, int thread, const Finished& finished);
  void build_sparse(const HistogramTask& task, const SplitRule& rule, int thread);

  // The steps that finish partial sums, in this order.
  void merge(const HistogramTask& task) const;
  void merge_workers(const std::vector<HistogramTask>& merges) const;
  void subtract(const HistogramTask& task, const SplitRule& rule) const;

 private:
  struct alignas(64) Scratch {
    // These three are zero between uses.
    std::vector<GradientSum> bins;
    std::vector<GradientSum> bundles;
    std::vector<std::int64_t> narrow;
    std::vector<std::uint8_t> has_entries{};  // by slot of a sparse panel
  };

  void add_rows(const HistogramTask& task, const DenseTile& tile, GradientSum* sums,
                std::int64_t* narrow) const;
  void sum_dense(const HistogramTask& task, Scratch& scratch) const;
  void unbundle(const Panel& panel, std::size_t bundle, GradientSum* joint,
                std::span<const std::int32_t> wanted, GradientSum* bins) const;
  // Hands a feature's finished `sums` to the job's node, and takes them from its sibling.
  void settle_sparse(const HistogramJob& job, std::int32_t feature, const GradientSum* sums,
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
  sum_dense(task, scratch_[thread]);
  GradientSum* bins = scratch_[thread].bins.data();
  const auto drain_feature = BOSCAGE_KERNEL(drain);
  for (const std::int32_t index : task.tile.features) {
    const BinnedFeature& feature = matrix_.feature(index);
    if (task.partial != nullptr) {
      drain_feature(bins, feature.bins(), task.partial + feature.first_bin, nullptr);
    } else {
      drain_feature(bins, feature.bins(), pool_.sums_of(job.nodes[0], index),
                    job.has_sibling() ? pool_.sums_of(job.nodes[1], index) : nullptr);
      finished(index);
    }
    bins += kScratchStride;
  }
}

}  // namespace boscage

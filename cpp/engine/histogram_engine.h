#pragma once

#include <array>
#include <vector>

#include "data/binned_matrix.h"
#include "engine/histogram_kernels.h"
#include "engine/row_engine.h"

namespace boscage {

// Searches splits between bins. A node's histogram holds running sums for each feature. Of two siblings only
// the smaller is summed from rows; the other is what remains of the parent.
class HistogramEngine final : public RowEngine {
 public:
  HistogramEngine(const Dataset& data, const BinnedMatrix& matrix);

  const std::vector<std::int32_t>& usable_features() const override { return matrix_.usable_features(); }
  std::size_t batch_size(const Team& team) const override;
  GradientSum start_tree(Team& team, const SplitRule& rule, std::span<const std::int32_t> features) override;
  void narrow(std::span<const std::int32_t> features) override;
  void search(Team& team, const SplitRule& rule, std::span<Search> searches) override;
  void partition(Team& team, std::span<Partition> partitions) override;

 private:
  struct Histogram {
    Buffer<GradientSum> sums;
    Buffer<GainBound> gain_bounds;  // by feature, for the sparse ones
  };

  // Room for the parts of Candidates that a histogram does not hold as they are.
  struct Copies {
    std::vector<GradientSum> sums;
    std::vector<double> weights;
  };

  // A run of the tree's features within one panel.
  struct Tile {
    const Panel* panel;
    std::span<const std::int32_t> features;
  };

  // A node to sum from its rows, and perhaps its sibling to derive. Either search may be null.
  struct Job {
    std::array<std::int32_t, 2> nodes;
    std::array<Search*, 2> searches;
    // Both have so few rows that their dense features are searched straight from rows, with no histogram.
    bool is_small;
    std::vector<Histogram> partials{};  // if the rows are shared among tasks

    bool has_sibling() const { return searches[1] != nullptr; }
  };

  struct Task {
    Job* job;
    Tile tile;
    std::size_t first_block;
    std::size_t last_block;
    GradientSum* partial;  // where an unfinished sum goes; null if this task also subtracts and searches
    double work = 0;
    std::array<Split, 2> best{};
  };

  struct Scratch {
    // These three are zero between uses.
    std::vector<GradientSum> bins;
    std::vector<GradientSum> bundles;
    std::vector<std::int64_t> narrow;
    SplitScratch split{};
    Copies copies{};
    std::vector<std::uint8_t> has_entries{};  // by slot of a sparse panel
    std::vector<std::int32_t> listed{};
    // For the nodes of a symmetric level.
    std::vector<Candidates> level{};
    std::vector<Copies> level_copies{};
  };

  // histogram_plan.cpp
  std::vector<Job> plan_jobs(const SplitRule& rule, std::span<Search> searches);
  void plan_tasks(const Team& team, std::vector<Job>& jobs, std::vector<Task>& sums,
                  std::vector<Task>& merges);
  Histogram take_histogram();
  void release(Histogram& histogram);
  void release_unneeded(std::span<const Search> searches);

  // histogram_sums.cpp
  void add_rows(const Task& task, const DenseTile& tile, GradientSum* sums, std::int64_t* narrow) const;
  void sum_dense(const Task& task, Scratch& scratch) const;
  void unbundle(const Panel& panel, std::size_t bundle, GradientSum* joint,
                std::span<const std::int32_t> wanted, GradientSum* bins) const;
  void run(Task& task, const SplitRule& rule, Scratch& scratch) const;
  void search_small(const Search& search, Tile tile, const SplitRule& rule, Scratch& scratch,
                    Split& best) const;
  void merge(const Task& task) const;
  void merge_workers(const std::vector<Task>& merges) const;
  void subtract(const Task& task, const SplitRule& rule) const;

  // histogram_sparse.cpp
  void sum_sparse(const Task& task, const SplitRule& rule, Scratch& scratch) const;
  // Hands a feature's finished `sums` to the job's node, and takes them from its sibling.
  void settle_sparse(const Job& job, std::int32_t feature, const GradientSum* sums,
                     const SplitRule& rule) const;
  const GradientSum* with_zeros(std::int32_t node, std::int32_t index, std::vector<GradientSum>& sums) const;
  void consider_sparse(const Search& search, Tile tile, const SplitRule& rule, Scratch& scratch,
                       Split& best) const;

  // histogram_engine.cpp
  ByteTest route(const Split& split, std::size_t block, Rows counted, Rows out_of_bag,
                 std::uint8_t* scratch) const override;
  GradientSum* sums_of(std::int32_t node, std::int32_t feature) const {
    return histograms_[node].sums.data() + matrix_.feature(feature).first_bin;
  }
  Candidates candidates(std::int32_t node, std::int32_t feature, const SplitRule& rule, Copies& copies) const;
  void consider(Task& task, Tile tile, const SplitRule& rule, Scratch& scratch) const;
  void search_shared(Team& team, const SplitRule& rule, std::span<Search> level);

  const BinnedMatrix& matrix_;
  std::int64_t small_rows_ = 0;
  bool has_sparse_ = false;
  std::vector<std::uint8_t> is_in_tree_;  // by feature
  std::vector<std::int32_t> summed_features_;
  std::vector<Tile> tiles_;
  std::vector<Histogram> histograms_;  // by node
  std::vector<Histogram> unused_;
  std::size_t histograms_in_use_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace boscage

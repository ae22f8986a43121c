#pragma once

#include "engine/engine.h"
#include "engine/histogram_builder.h"
#include "engine/histogram_evaluator.h"

namespace boscage {

// Searches splits between bins. Making one is cheap: its working memory is taken as the first tree needs it.
class HistogramEngine final : public Engine {
 public:
  HistogramEngine(const Dataset& data, const BinnedMatrix& matrix);

  const std::vector<std::int32_t>& usable_features() const override { return matrix_.usable_features(); }
  std::size_t batch_size(const Team& team) const override;
  GradientSum start_tree(Team& team, const SplitRule& rule, std::span<const std::int32_t> features) override;
  void narrow(std::span<const std::int32_t> features) override { tiles_.select(matrix_, features); }
  void search(Team& team, const SplitRule& rule, std::span<Search> searches) override;
  void partition(Team& team, std::span<Partition> partitions) override;
  void set_source(const RowSource& source) override { rows_.set_source(source); }
  const BlockGroups& groups() const override { return rows_.groups(); }
  void label_group(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                   std::uint32_t* leaf_of) const override {
    rows_.label_group(group, leaf_of_node, leaf_of);
  }

 private:
  void run(HistogramTask& task, const SplitRule& rule, int thread);
  void consider(HistogramTask& task, const SplitRule& rule, int thread);
  void release_unneeded(std::span<const HistogramJob> jobs, std::span<const Search> searches);
  ByteTest route(const Split& split, std::size_t block, BlockRows counted, BlockRows out_of_bag,
                 std::uint8_t* scratch) const;

  const BinnedMatrix& matrix_;
  RowPartitioner rows_;
  FeatureTiles tiles_;
  HistogramPool pool_;
  HistogramPlanner planner_{matrix_, rows_, tiles_, pool_};
  HistogramBuilder builder_{matrix_, rows_, tiles_, pool_};
  HistogramEvaluator evaluator_{matrix_, rows_, tiles_, pool_};
};

}  // namespace boscage

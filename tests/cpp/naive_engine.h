// An engine that sums every node from its rows, and a seeded problem for it. Gradients are whole numbers on a
// grid of one, so that a test can add them up itself.
#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "data/binned_matrix.h"
#include "engine/row_source.h"
#include "sample_rows.h"
#include "tree/grower.h"

namespace boscage::testing {

struct TreeProblem {
  explicit TreeProblem(std::size_t rows, bool is_uniform = false) : sample(rows), is_out_of_bag(rows) {
    std::vector<TrainingFeature> columns(SampleRows::kColumns);
    for (int column = 0; column < std::ssize(columns); ++column) columns[column].feature.columns = {column};
    columns[4].feature.kind = FeatureKind::category;
    for (const TrainingFeature& column : columns) features.push_back(column.feature);
    // Columns of few values are bundled.
    for (std::size_t row = 0; row < rows; ++row) {
      for (const int column : {1, 3}) cell(row, column) = std::round(cell(row, column));
      const double hessian = is_uniform ? 2 : std::round(2 * sample.weights[row]);
      gradients.push_back(
          {static_cast<float>(std::round(100 * sample.signal[row])), static_cast<float>(hessian)});
      is_out_of_bag[row] = row % 5 == 0 ? 1 : 0;
    }
    source = {gradients.data(), nullptr, is_out_of_bag.data(), {}, is_uniform};
    Team team;
    matrix.emplace(team, data, columns, 60);
  }

  double& cell(std::size_t row, int column) { return sample.cells[row * SampleRows::kColumns + column]; }

  std::uint32_t bin(std::size_t row, int feature) const {
    const double value = sample.cells[row * SampleRows::kColumns + feature];
    const std::vector<double>& edges = matrix->feature(feature).edges;
    return std::isnan(value) ? 0 : 1 + (std::ranges::lower_bound(edges, value) - edges.begin());
  }

  GradientSum sum(std::size_t row) const {
    return {std::llround(gradients[row].first),
            (std::llround(gradients[row].second) << source.quantizer.row_bits) + 1};
  }

  std::vector<GradientSum> running_sums(const std::vector<std::size_t>& rows, int feature) const {
    std::vector<GradientSum> sums(matrix->feature(feature).bins());
    for (const std::size_t row : rows) sums[bin(row, feature)] += sum(row);
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    return sums;
  }

  std::vector<std::size_t> rows_in_bag() const {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < data.rows(); ++row) {
      if (is_out_of_bag[row] == 0) rows.push_back(row);
    }
    return rows;
  }

  SplitRule rule(const TreeSettings& settings) const {
    return {settings, features, source.quantizer, 1, 1, static_cast<double>(data.rows()), false};
  }

  SampleRows sample;
  Communicator alone;
  Dataset data{{{&sample.table, 0, sample.table.rows}}, nullptr, sample.level_counts, alone};
  std::vector<Feature> features;
  std::vector<Gradient> gradients;
  std::vector<std::uint8_t> is_out_of_bag;
  RowSource source;
  std::optional<BinnedMatrix> matrix;
};

class NaiveEngine final : public SplitEngine {
 public:
  explicit NaiveEngine(const TreeProblem& problem, std::size_t batch = 1)
      : problem_(problem), batch_(batch) {}

  const std::vector<std::int32_t>& usable_features() const override {
    return problem_.matrix->usable_features();
  }
  std::size_t batch_size(const Team&) const override { return batch_; }

  GradientSum start_tree(Team&, const SplitRule&, std::span<const std::int32_t> features) override {
    features_ = features;
    rows_of_node = {problem_.rows_in_bag()};
    return problem_.running_sums(rows_of_node[0], 0).back();
  }

  void search(Team&, const SplitRule& rule, std::span<Search> searches) override {
    SplitScratch scratch;
    Split shared;
    for (const std::int32_t feature : features_) {
      std::vector<std::vector<GradientSum>> sums;
      std::vector<Candidates> level;
      for (const Search& search : searches) {
        sums.push_back(problem_.running_sums(rows_of_node[search.node], feature));
        level.push_back({sums.back().data(), sums.back().size()});
      }
      if (rule.settings().symmetric && searches[0].allows(feature))
        rule.consider_shared(searches, feature, level, scratch, shared);
      for (std::size_t at = 0; at < searches.size(); ++at) {
        Search& search = searches[at];
        if (shared.feature == feature) search.best = rule.share_of(shared, search, level[at]);
        if (!rule.settings().symmetric && search.allows(feature))
          rule.consider(search, feature, level[at], scratch, search.best);
      }
    }
  }

  void partition(Team&, std::span<Partition> partitions) override {
    for (const Partition& partition : partitions) {
      rows_of_node.resize(partition.left_child + 2);
      for (const std::size_t row : rows_of_node[partition.node]) {
        const bool is_left = partition.split.sends_left(problem_.bin(row, partition.split.feature));
        rows_of_node[partition.left_child + (is_left ? 0 : 1)].push_back(row);
      }
      rows_of_node[partition.node].clear();
    }
  }

  std::vector<std::vector<std::size_t>> rows_of_node;  // empty unless a leaf

 private:
  const TreeProblem& problem_;
  std::size_t batch_;
  std::span<const std::int32_t> features_;
};

// Thresholds are left out: an engine may put them anywhere between two nodes' rows.
inline bool have_same_splits(const Tree& a, const Tree& b) {
  return a.values == b.values && a.sets == b.sets &&
         std::ranges::equal(a.nodes, b.nodes, [](const Node& x, const Node& y) {
           return x.feature == y.feature && x.child == y.child && x.gain == y.gain && x.cover == y.cover &&
                  x.missing_left == y.missing_left;
         });
}

}  // namespace boscage::testing

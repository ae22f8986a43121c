#include "boost/linear_start.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fixed_point.h"
#include "base/require.h"
#include "base/round_to_bits.h"
#include "boost/thread_sums.h"
#include "boost/trend.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

// The whole step would overshoot wherever the truth is flat, and the trees would have to undo it.
constexpr double kStepShare = 0.5;
constexpr double kRidgeShare = 0.01;
constexpr std::size_t kMostTrends = 16;

// Solves by elimination, which needs no pivots for a positive definite matrix.
std::vector<double> solve(std::vector<double> matrix, std::vector<double> right) {
  const std::size_t size = right.size();
  for (std::size_t pivot = 0; pivot < size; ++pivot) {
    for (std::size_t line = 0; line < size; ++line) {
      if (line == pivot) continue;
      const double factor = matrix[line * size + pivot] / matrix[pivot * size + pivot];
      for (std::size_t at = pivot; at < size; ++at)
        matrix[line * size + at] -= factor * matrix[pivot * size + at];
      right[line] -= factor * right[pivot];
    }
  }
  for (std::size_t at = 0; at < size; ++at) right[at] /= matrix[at * size + at];
  return right;
}

class LinearStart {
 public:
  LinearStart(Team& team, const TrainingSet& set, const BoostSettings& settings, RowState& rows)
      : team_(team), data_(set.data()), loss_(set.loss()), matrix_(*set.features().binned()), rows_(rows) {
    const std::vector<std::int8_t>& directions = settings.styles[0].monotonic_cst;
    for (const std::int32_t index : set.features().usable()) {
      const Feature& feature = set.features().features()[index];
      const std::vector<double>& edges = matrix_.feature(index).edges;
      const bool is_linear_score =
          feature.kind == FeatureKind::token_score || feature.kind == FeatureKind::projection;
      if ((feature.is_plain() || is_linear_score) && edges.size() > 1 &&
          (directions.empty() || directions[feature.columns[0]] == 0))
        trends_.emplace_back(index, edges, bin_weights(index));
    }
    if (trends_.size() > kMostTrends) keep_steepest();
  }

  std::vector<Tree> fit(double learning_rate) {
    const std::vector<double> matrix = ridge_matrix();
    std::vector<std::vector<double>> slopes;
    std::vector<Tree> trees;
    for (std::size_t output = 0; output < loss_.outputs(); ++output) {
      slopes.push_back(slopes_for(output, matrix));
      // As much gain as ordinary trees would report for the same fall in the loss.
      const double gain_unit = (2 / kStepShare - 1) / learning_rate / 2 * mean_hessian(output);
      for (std::size_t at = 0; at < trends_.size(); ++at) {
        const double slope = slopes.back()[at];
        if (slope == 0) continue;
        trees.push_back(trends_[at].tree(slope, gain_unit * slope * slope));
        trees.back().output = static_cast<std::int32_t>(output);
      }
    }
    rows_.evaluate(team_, [&](std::size_t block, int) {
      for (std::size_t output = 0; output < loss_.outputs(); ++output)
        add_trends(block, slopes[output], rows_.scores(output) + data_.blocks()[block].first);
    });
    return trees;
  }

 private:
  double weight(std::size_t row) const {
    return role_of(rows_.roles(), row) == kTrains ? data_.weight(row) : 0;
  }
  double mean_hessian(std::size_t output) const {
    return rows_.mass(output).hessian / rows_.weights().training;
  }

  // Calls visit(row within the block, its level).
  template <class Visit>
  void for_each_level(const Trend& trend, std::size_t block, const Visit& visit) const {
    std::uint8_t scratch[kBlockRows];
    const std::uint8_t* const bins = matrix_.column(trend.feature(), block, scratch);
    for (std::size_t row = 0; row < data_.blocks()[block].rows; ++row) visit(row, trend.levels()[bins[row]]);
  }

  void add_trends(std::size_t block, const std::vector<double>& slopes, double* scores) const {
    for (std::size_t at = 0; at < trends_.size(); ++at)
      for_each_level(trends_[at], block,
                     [&](std::size_t row, double level) { scores[row] += slopes[at] * level; });
  }

  std::vector<double> bin_weights(std::int32_t feature) const {
    const FixedPoint grid(data_.training_weight(), false);
    ThreadSums<std::int64_t> sums(team_, matrix_.feature(feature).bins());
    team_.for_each(data_.blocks().size(), [&](std::size_t index, int thread) {
      const Block& block = data_.blocks()[index];
      std::uint8_t scratch[kBlockRows];
      const std::uint8_t* const bins = matrix_.column(feature, index, scratch);
      std::int64_t* const own = sums.of(thread);
      for (std::size_t row = 0; row < block.rows; ++row)
        own[bins[row]] += grid.encode(1, weight(block.first + row));
    });
    std::vector<double> weights;
    for (const std::int64_t sum : sums.total(data_.communicator())) weights.push_back(grid.decode(sum));
    return weights;
  }

  // The weighted mean over the training rows of each pair's product of levels, with the ridge added.
  std::vector<double> ridge_matrix() const {
    const std::size_t size = trends_.size();
    std::vector<double> matrix =
        rows_.sum_blocks(team_, size * size, [&](std::size_t index, int, double* sums) {
          const Block& block = data_.blocks()[index];
          std::vector<double> levels(block.rows * size);
          for (std::size_t at = 0; at < size; ++at)
            for_each_level(trends_[at], index,
                           [&](std::size_t row, double level) { levels[row * size + at] = level; });
          for (std::size_t row = 0; row < block.rows; ++row) {
            const double share = weight(block.first + row) / rows_.weights().training;
            const double* const own = levels.data() + row * size;
            for (std::size_t line = 0; line < size && share > 0; ++line) {
              const double factor = share * own[line];
              for (std::size_t at = 0; at < size; ++at) sums[line * size + at] += factor * own[at];
            }
          }
        });
    for (std::size_t at = 0; at < size; ++at) matrix[at * size + at] += kRidgeShare;
    return matrix;
  }

  void keep_steepest() {
    std::vector<double> strengths(trends_.size());
    for (std::size_t output = 0; output < loss_.outputs(); ++output) {
      const std::vector<double> pulls = pulls_on(output);
      for (std::size_t at = 0; at < trends_.size(); ++at)
        strengths[at] += round_to_bits(pulls[at] * pulls[at], 16);
    }
    const std::vector<std::uint32_t> order = sorted_order(strengths);
    std::vector<Trend> kept;
    for (const std::uint32_t at : std::span(order).last(kMostTrends)) kept.push_back(trends_[at]);
    trends_ = std::move(kept);
  }

  // The mean of -gradient * level for each trend, and last the variance that chance gives such a mean.
  std::vector<double> pulls_on(std::size_t output) const {
    return rows_.sum_blocks(team_, trends_.size() + 1, [&](std::size_t index, int, double* sums) {
      const Block& block = data_.blocks()[index];
      std::vector<double> terms(block.rows);
      for (std::size_t row = 0; row < block.rows; ++row) {
        const double share = weight(block.first + row) / rows_.weights().training;
        terms[row] = share > 0 ? -share * rows_.gradients(output)[block.first + row].first : 0;
      }
      for (std::size_t at = 0; at < trends_.size(); ++at)
        for_each_level(trends_[at], index,
                       [&](std::size_t row, double level) { sums[at] += terms[row] * level; });
      sums[trends_.size()] = std::inner_product(terms.begin(), terms.end(), terms.begin(), 0.0);
    });
  }

  std::vector<double> slopes_for(std::size_t output, const std::vector<double>& matrix) const {
    std::vector<double> pulls = pulls_on(output);
    const double by_chance = pulls.back() * static_cast<double>(trends_.size());
    pulls.pop_back();
    std::vector<double> slopes = solve(matrix, pulls);
    const double explained = std::inner_product(pulls.begin(), pulls.end(), slopes.begin(), 0.0);
    // As James and Stein shrink, but twice as hard, so that noise mostly gets no trend at all.
    if (!(explained > 2 * by_chance && mean_hessian(output) > 0)) return std::vector<double>(slopes.size());
    const double factor =
        kStepShare * (1 - 2 * by_chance / explained) * loss_.gradient_unit(output) / mean_hessian(output);
    for (double& slope : slopes) slope *= factor;
    const double longest = longest_step(slopes);
    // Rounded, so that the way in which rows are shared among workers leaves no trace.
    for (double& slope : slopes) {
      const double grid = scale_to_bits(longest, 24);
      slope = std::round(slope * (loss_.clip_step(longest) / longest) * grid) / grid;
    }
    return slopes;
  }

  double longest_step(const std::vector<double>& slopes) const {
    std::vector<double> by_block(data_.blocks().size());
    team_.for_each(by_block.size(), [&](std::size_t index, int) {
      const Block& block = data_.blocks()[index];
      std::vector<double> steps(block.rows);
      add_trends(index, slopes, steps.data());
      for (std::size_t row = 0; row < block.rows; ++row) {
        if (weight(block.first + row) > 0) by_block[index] = std::max(by_block[index], std::abs(steps[row]));
      }
    });
    return std::ranges::max(data_.communicator().gather(by_block));
  }

  Team& team_;
  const Dataset& data_;
  const Loss& loss_;
  const BinnedMatrix& matrix_;
  RowState& rows_;
  std::vector<Trend> trends_;
};

}  // namespace

std::vector<Tree> fit_linear_start(Team& team, const TrainingSet& set, const BoostSettings& settings,
                                   RowState& rows) {
  require(set.features().binned() != nullptr, "linear_start cannot be used with max_bins=None");
  require(!set.loss().refits_leaves(),
          "linear_start cannot be used with the absolute, Huber or quantile loss");
  return LinearStart(team, set, settings, rows).fit(settings.learning_rate);
}

}  // namespace boscage

#include "boost/row_memory.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fixed_point.h"
#include "base/random.h"
#include "base/round_to_bits.h"
#include "boost/levels.h"
#include "model/adjust.h"
#include "model/staircase.h"

namespace boscage {
namespace {

// Rows times outputs. Past this, the rows with the fewest copies are forgotten.
constexpr std::size_t kMostEntries = 200'000;
constexpr std::int32_t kStepsEachWay = 127;

// A `row_lookup` without its table.
Feature key_of_rows(const Dataset& data, std::vector<std::int32_t> columns) {
  std::vector<double> largest(columns.size()), cells(kBlockRows);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    for (const Block& block : data.blocks()) {
      block.table->read(columns[at], block.table_row, block.rows, cells.data());
      for (const double cell : std::span(cells).first(block.rows))
        if (std::isfinite(cell)) largest[at] = std::max(largest[at], std::abs(cell));
    }
  }
  data.communicator().merge(largest, std::ranges::max);
  Feature key{FeatureKind::row_lookup, std::move(columns), kStepsEachWay};
  for (std::size_t at = 0; at < largest.size(); ++at)
    key.values.insert(key.values.end(),
                      {scale_to_bits(largest[at], 0), (1 + RandomKey(key.columns[at]).uniform()) * 0x1p48});
  return key;
}

// Each distinct key of all workers is a level.
Levels row_levels(const Dataset& data, Feature key, std::size_t most) {
  const std::vector<std::int64_t> keys = read_keys(data, key);
  std::vector<std::int64_t> all = data.communicator().gather(keys);
  std::ranges::sort(all);
  std::vector<std::pair<std::int64_t, std::size_t>> counts;
  for (const std::int64_t each : all) {
    if (counts.empty() || each != counts.back().first) counts.emplace_back(each, 0);
    ++counts.back().second;
  }
  for (std::size_t fewest = 2; counts.size() > most; fewest += 1 + fewest / 4)
    std::erase_if(counts, [&](const auto& each) { return each.second < fewest; });
  Levels levels{std::move(key), counts.size()};
  std::vector<std::int64_t>& known = levels.table.keys;
  for (const auto& each : counts) known.push_back(each.first);
  for (const std::int64_t own : keys) {
    const auto found = std::ranges::lower_bound(known, own);
    levels.of_row.push_back(found != known.end() && *found == own ? found - known.begin() : levels.count);
  }
  return levels;
}

// Weighted sums of value(row) for each of `count` places, over all workers, whatever their order.
template <class Value>
std::vector<double> sum_by(const Dataset& data, std::span<const std::uint32_t> places, std::size_t count,
                           const Value& value) {
  std::vector<double> largest{0};
  for (std::size_t row = 0; row < data.rows(); ++row) largest[0] = std::max(largest[0], std::abs(value(row)));
  data.communicator().merge(largest, std::ranges::max);
  const FixedPoint grid(largest[0] * data.training_weight(), false);
  std::vector<std::int64_t> sums(count);
  for (std::size_t row = 0; row < data.rows(); ++row)
    sums[places[row]] += grid.encode(value(row), data.weight(row));
  data.communicator().all_reduce(sums);
  std::vector<double> decoded(count);
  std::ranges::transform(sums, decoded.begin(), [&](std::int64_t sum) { return grid.decode(sum); });
  return decoded;
}

// Newton's method for a step for each level and output, with a ridge of `prior` typical rows. Leaves `rows`
// evaluated at the result.
std::vector<double> fit_steps(Team& team, const Loss& loss, const Levels& levels,
                              std::span<const double> scores, double prior, RowState& rows) {
  const Dataset& data = loss.data();
  const std::size_t outputs = loss.outputs();
  const std::vector<double> zeros(outputs);
  std::vector<double> steps((levels.count + 1) * outputs);
  std::vector<double> moved(scores.begin(), scores.end());
  rows.reset(team, zeros, moved.data());
  std::vector<double> ridges;
  for (std::size_t output = 0; output < outputs; ++output)
    ridges.push_back(
        prior * round_to_bits(rows.mass(output).hessian / static_cast<double>(data.training_rows()), 8) +
        1e-12);
  for (int pass = 0; pass < (loss.has_constant_hessian() ? 1 : 6); ++pass) {
    for (std::size_t output = 0; output < outputs; ++output) {
      const auto sum_of_training_rows = [&](const auto& value) {
        return sum_by(data, levels.of_row, levels.count + 1, [&](std::size_t row) -> double {
          return role_of(rows.roles(), row) == kTrains ? value(row) : 0;
        });
      };
      const Gradient* const gradients = rows.gradients(output);
      const double unit = loss.gradient_unit(output);
      const std::vector<double> pulls = sum_of_training_rows([&](std::size_t row) {
        // A sign says nothing of how far to go.
        return loss.refits_leaves() ? loss.targets()[output * data.rows() + row] - rows.scores(output)[row]
                                    : -gradients[row].first * unit;
      });
      const std::vector<double> hessians =
          sum_of_training_rows([&](std::size_t row) { return gradients[row].second; });
      for (std::size_t level = 0; level < levels.count; ++level) {
        double& step = steps[level * outputs + output];
        const double change =
            loss.clip_step((pulls[level] - ridges[output] * step) / (hessians[level] + ridges[output]));
        step += loss.has_constant_hessian() ? change : std::clamp(change, -1.0, 1.0);
      }
    }
    for (std::size_t at = 0; at < moved.size(); ++at)
      moved[at] = scores[at] + steps[levels.of_row[at / outputs] * outputs + at % outputs];
    rows.reset(team, zeros, moved.data());
  }
  return steps;
}

// The ridge under which some rows best predict their other copies, or 0 if no memory does better.
double choose_prior(Team& team, const Loss& loss, const Levels& levels, std::span<const double> scores) {
  constexpr double kPriors[] = {1e9, 16, 4, 2, 1, 0.5, 0.25, 0.1, 0.01};
  const Dataset& data = loss.data();
  std::vector<double> losses(std::size(kPriors));
  std::vector<std::uint8_t> roles(data.rows());
  for (std::uint32_t fold = 0; fold < (data.training_rows() < 20'000 ? 4 : 1); ++fold) {
    for (const Block& block : data.blocks()) {
      for (std::size_t at = 0; at < block.rows; ++at)
        roles[block.first + at] = RandomKey(block.first_id + at).below(4) == fold ? kHeldOut : kTrains;
    }
    RowState rows(team, loss, roles.data());
    for (std::size_t at = 0; at < losses.size(); ++at) {
      fit_steps(team, loss, levels, scores, kPriors[at], rows);
      losses[at] += rows.mean_losses().held_out;
    }
  }
  const auto best = std::ranges::min_element(losses);
  return *best < losses[0] - 0.005 * std::abs(losses[0]) ? kPriors[best - losses.begin()] : 0;
}

}  // namespace

Forest with_row_memory(Team& team, const Loss& loss, const Forest& forest, std::span<const double> scores,
                       std::vector<std::int32_t> columns) {
  const Dataset& data = loss.data();
  const std::size_t outputs = loss.outputs();
  const Levels levels = row_levels(data, key_of_rows(data, std::move(columns)), kMostEntries / outputs);
  const double prior = choose_prior(team, loss, levels, scores);
  if (prior == 0) return forest;
  RowState rows(team, loss, nullptr);
  const std::vector<double> steps = fit_steps(team, loss, levels, scores, prior, rows);

  std::vector<Feature> features = forest.features();
  std::vector<Tree> trees = forest.trees();
  for (std::size_t output = 0; output < outputs; ++output) {
    double longest = 0;
    for (std::size_t at = output; at < steps.size(); at += outputs)
      longest = std::max(longest, std::abs(steps[at]));
    if (longest == 0) continue;
    // The feature is the number of a stair. They are closer together near no step, where most rows are.
    const auto stair_of = [&](std::size_t level) {
      const double step = steps[level * outputs + output];
      return kStepsEachWay +
             std::lround(std::copysign(std::sqrt(std::abs(step) / longest), step) * kStepsEachWay);
    };
    Feature& table = features.emplace_back(levels.table);
    for (std::size_t level = 0; level < levels.count; ++level)
      table.values.push_back(static_cast<double>(stair_of(level)));
    std::vector<std::uint32_t> stairs(data.rows());
    std::ranges::transform(levels.of_row, stairs.begin(), stair_of);
    std::vector<double> edges(2 * kStepsEachWay);
    const std::vector<double> weights =
        sum_by(data, stairs, edges.size() + 1, [](std::size_t) { return 1.0; });
    std::vector<double> heights = sum_by(data, stairs, weights.size(), [&](std::size_t row) {
      return steps[levels.of_row[row] * outputs + output];
    });
    std::ranges::transform(heights, weights, heights.begin(),
                           [](double sum, double weight) { return weight > 0 ? sum / weight : 0; });
    heights[kStepsEachWay] = 0;
    std::iota(edges.begin(), edges.end(), 0.5);
    Tree& tree = trees.emplace_back(
        staircase(static_cast<std::int32_t>(features.size()) - 1, edges, heights, weights, kStepsEachWay, 0));
    tree.round = static_cast<std::int32_t>(std::max<std::size_t>(forest.rounds(), 1)) - 1;
    tree.output = static_cast<std::int32_t>(output);
  }
  round_to_join(forest, forest, std::span(trees).subspan(forest.trees().size()));
  return {forest.columns(), std::move(features), std::move(trees), forest.base_scores(), forest.link()};
}

}  // namespace boscage

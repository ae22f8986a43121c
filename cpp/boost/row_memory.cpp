#include "boost/row_memory.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/fixed_point.h"
#include "base/random.h"
#include "boost/levels.h"
#include "boost/trend.h"
#include "data/value_sort.h"
#include "model/features/row_lookup.h"

namespace boscage {
namespace {

// Rows times outputs. Past this, the rows with the fewest copies are forgotten.
constexpr std::size_t kMostEntries = 200'000;
constexpr std::int32_t kStepsEachWay = 127;

// Each distinct row is a level.
Levels row_levels(const Dataset& data, std::vector<std::int32_t> columns, std::size_t most) {
  Levels levels{{FeatureKind::row_lookup, std::move(columns), kStepsEachWay}};
  Feature& table = levels.table;
  std::vector<double> cells(data.rows());
  for (const std::int32_t column : table.columns) {
    for (const Block& block : data.blocks())
      block.table->read(column, block.table_row, block.rows, &cells[block.first]);
    double largest = 0;
    for (const double cell : cells)
      largest = std::isfinite(cell) ? std::max(largest, std::abs(cell)) : largest;
    table.values.insert(table.values.end(),
                        {scale_to_bits(largest, 0), (1 + RandomKey(column).uniform()) * 0x1p48});
  }
  for (const Block& block : data.blocks())
    read_row_keys(table, *block.table, block.table_row, block.rows, &cells[block.first]);
  const std::vector<std::uint32_t> order = sorted_order(cells);
  std::vector<std::span<const std::uint32_t>> runs;
  for (auto first = order.begin(); first != order.end(); first += std::ssize(runs.back()))
    runs.emplace_back(
        first, std::find_if(first, order.end(), [&](auto row) { return cells[row] != cells[*first]; }));
  for (std::size_t fewest = 2; runs.size() > most; fewest += 1 + fewest / 4)
    std::erase_if(runs, [&](const auto& run) { return run.size() < fewest; });
  levels.count = runs.size();
  levels.of_row.assign(data.rows(), runs.size());
  for (const auto& run : runs) {
    for (const std::uint32_t row : run) levels.of_row[row] = table.keys.size();
    table.keys.push_back(static_cast<std::int64_t>(cells[run[0]]));
  }
  return levels;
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
    ridges.push_back(prior * rows.mass(output).hessian / static_cast<double>(data.rows()) + 1e-12);
  for (int pass = 0; pass < (loss.has_constant_hessian() ? 1 : 6); ++pass) {
    for (std::size_t output = 0; output < outputs; ++output) {
      std::vector<double> pulls(levels.count + 1);
      std::vector<double> hessians(levels.count + 1, ridges[output]);
      const double unit = loss.gradient_unit(output);
      for (std::size_t row = 0; row < data.rows(); ++row) {
        if (role_of(rows.roles(), row) != kTrains) continue;
        const auto [first, second] = rows.gradients(output)[row];
        // A sign says nothing of how far to go.
        const double pull = loss.refits_leaves()
                                ? loss.targets()[output * data.rows() + row] - rows.scores(output)[row]
                                : -first * unit;
        pulls[levels.of_row[row]] += data.weight(row) * pull;
        hessians[levels.of_row[row]] += data.weight(row) * second;
      }
      for (std::size_t level = 0; level < levels.count; ++level) {
        double& step = steps[level * outputs + output];
        const double change = loss.clip_step((pulls[level] - ridges[output] * step) / hessians[level]);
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
  const std::size_t count = loss.data().rows();
  std::vector<double> losses(std::size(kPriors));
  std::vector<std::uint8_t> roles(count);
  for (std::uint32_t fold = 0; fold < (count < 20'000 ? 4 : 1); ++fold) {
    for (std::size_t row = 0; row < count; ++row)
      roles[row] = RandomKey(row).below(4) == fold ? kHeldOut : kTrains;
    RowState rows(team, loss, roles.data());
    for (std::size_t at = 0; at < losses.size(); ++at) {
      fit_steps(team, loss, levels, scores, kPriors[at], rows);
      losses[at] += rows.mean_losses().held_out;
    }
  }
  const auto best = std::ranges::min_element(losses);
  return *best < 0.995 * losses[0] ? kPriors[best - losses.begin()] : 0;
}

}  // namespace

Forest with_row_memory(Team& team, const Loss& loss, const Forest& forest, std::span<const double> scores,
                       std::vector<std::int32_t> columns) {
  const std::size_t outputs = loss.outputs();
  const Levels levels = row_levels(loss.data(), std::move(columns), kMostEntries / outputs);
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
    std::vector<double> weights(2 * kStepsEachWay + 1), heights(weights.size()), edges(weights.size() - 1);
    for (std::size_t row = 0; row < levels.of_row.size(); ++row) {
      const std::size_t stair = stair_of(levels.of_row[row]);
      weights[stair] += loss.data().weight(row);
      heights[stair] += loss.data().weight(row) * steps[levels.of_row[row] * outputs + output];
    }
    std::ranges::transform(heights, weights, heights.begin(),
                           [](double sum, double weight) { return weight > 0 ? sum / weight : 0; });
    heights[kStepsEachWay] = 0;
    std::iota(edges.begin(), edges.end(), 0.5);
    Tree& tree = trees.emplace_back(
        staircase(static_cast<std::int32_t>(features.size()) - 1, edges, heights, weights, kStepsEachWay, 0));
    tree.round = static_cast<std::int32_t>(std::max<std::size_t>(forest.rounds(), 1)) - 1;
    tree.output = static_cast<std::int32_t>(output);
  }
  return {forest.columns(), std::move(features), std::move(trees), forest.base_scores(), forest.link()};
}

}  // namespace boscage

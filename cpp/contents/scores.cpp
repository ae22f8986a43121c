#include "contents/scores.h"

#include <algorithm>

#include "base/fixed_point.h"

namespace boscage {

FoldSums sum_by_fold(const ContentTargets& targets, std::span<const Gradient> response, const RowItems& items,
                     std::size_t item_count, bool is_shared) {
  const Dataset& data = targets.data;
  const auto for_each_row = [&](const auto& visit) {
    for (std::size_t row = 0; row < items.size(); ++row) {
      if (items[row] != kNoItem && std::isfinite(response[row].first + response[row].second))
        visit(row, response[row]);
    }
  };
  std::vector<double> largest(2);
  for_each_row([&](std::size_t, Gradient gradient) {
    largest[0] = std::max<double>(largest[0], std::abs(gradient.first));
    largest[1] = std::max<double>(largest[1], gradient.second);
  });
  data.communicator().merge(largest, std::ranges::max);
  const FixedPoint slopes(largest[0] * data.training_weight(), false);
  const FixedPoint curvatures(largest[1] * data.training_weight(), false);

  std::vector<std::int64_t> whole(2 * kRidgeFolds * item_count);
  std::array<std::int64_t, 3> totals{};  // of the rows, the gradients' magnitudes and the Hessians
  for_each_row([&](std::size_t row, Gradient gradient) {
    const std::int64_t slope = slopes.encode(-gradient.first, data.weight(row));
    const std::int64_t curvature = curvatures.encode(std::max(gradient.second, 0.0F), data.weight(row));
    std::int64_t* const sums = &whole[2 * (kRidgeFolds * items[row] + targets.folds[row])];
    sums[0] += slope;
    sums[1] += curvature;
    totals = {totals[0] + 1, totals[1] + std::abs(slope), totals[2] + curvature};
  });
  data.communicator().all_reduce(totals);
  if (is_shared) data.communicator().all_reduce(whole);

  // Both are given a mean magnitude of 1, whatever the units of the loss.
  const auto unit = [&](std::int64_t total) {
    return total > 0 ? static_cast<double>(totals[0]) / static_cast<double>(total) : 0;
  };
  const double slope_unit = unit(totals[1]);
  const double curvature_unit = unit(totals[2]);
  FoldSums sums{std::vector<Lanes>(item_count), std::vector<Lanes>(item_count)};
  for (std::size_t at = 0; at < kRidgeFolds * item_count; ++at) {
    sums.targets[at / kRidgeFolds][at % kRidgeFolds] =
        static_cast<float>(static_cast<double>(whole[2 * at]) * slope_unit);
    sums.weights[at / kRidgeFolds][at % kRidgeFolds] =
        static_cast<float>(static_cast<double>(whole[2 * at + 1]) * curvature_unit);
  }
  return sums;
}

TrainingFeature cross_fitted(Team& team, const ContentTargets& targets, const Design& design,
                             const RowItems& items, std::span<const Lanes> weights, Feature feature) {
  std::vector<Lanes> scores(design.items());
  design.multiply(team, weights, scores);
  const Dataset& data = targets.data;
  std::vector<float> values(data.rows());
  team.for_each(data.blocks().size(), [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    for (std::size_t at = 0; at < block.rows && !block.is_validation; ++at) {
      const std::size_t row = block.first + at;
      double value = 0;
      if (items[row] == kNoItem) feature.read(*block.table, block.table_row + at, 1, &value);
      values[row] =
          items[row] == kNoItem ? static_cast<float>(value) : scores[items[row]][targets.folds[row]];
    }
  });
  return {std::move(feature), std::move(values)};
}

std::vector<std::int64_t> best_places(std::span<const double> merits, std::size_t count) {
  std::vector<std::int64_t> places;
  for (std::int64_t at = 0; at < std::ssize(merits); ++at) {
    if (merits[at] > 0) places.push_back(at);
  }
  const auto end = places.begin() + static_cast<std::ptrdiff_t>(std::min(count, places.size()));
  std::ranges::partial_sort(places, end, {}, [&](std::int64_t at) { return std::pair(-merits[at], at); });
  places.erase(end, places.end());
  std::ranges::sort(places);
  return places;
}

}  // namespace boscage

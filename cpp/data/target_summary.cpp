#include "data/target_summary.h"

#include <cmath>
#include <functional>
#include <numeric>

#include "base/fixed_point.h"
#include "data/block_fold.h"
#include "data/role.h"

namespace boscage {

TargetSummary summarise_target(Team& team, const Dataset& data, const double* values,
                               const std::uint8_t* roles) {
  const auto widen = [&](std::size_t row, double* extremes) {
    extremes[0] = std::max(extremes[0], -values[row]);
    extremes[1] = std::max(extremes[1], values[row]);
  };
  const std::vector<double> extremes =
      fold_rows<double>(team, data, {-HUGE_VAL, -HUGE_VAL}, widen, std::ranges::max);
  const double lowest = -extremes[0];
  const FixedPoint weights(data.training_weight(), false);
  const FixedPoint excesses((extremes[1] - lowest) * data.training_weight(), data.has_whole_weights());
  const auto add = [&](std::size_t row, std::int64_t* sums) {
    if (role_of(roles, row) != kTrains) return;
    sums[0] += weights.encode(1, data.weight(row));
    sums[1] += excesses.encode(values[row] - lowest, data.weight(row));
  };
  const std::vector<std::int64_t> sums = fold_rows<std::int64_t>(team, data, {0, 0}, add, std::plus{});
  return {lowest, extremes[1],
          lowest + (sums[0] > 0 ? excesses.decode(sums[1]) / weights.decode(sums[0]) : 0)};
}

std::vector<double> class_shares(Team& team, const Dataset& data, const double* codes, std::size_t classes,
                                 const std::uint8_t* roles) {
  const FixedPoint weights(data.training_weight(), false);
  const auto add = [&](std::size_t row, std::int64_t* sums) {
    if (role_of(roles, row) != kTrains) return;
    sums[static_cast<std::size_t>(codes[row])] += weights.encode(1, data.weight(row));
  };
  const std::vector<std::int64_t> sums =
      fold_rows(team, data, std::vector<std::int64_t>(classes), add, std::plus{});
  const auto total = static_cast<double>(std::max<std::int64_t>(std::reduce(sums.begin(), sums.end()), 1));
  std::vector<double> shares(classes);
  std::ranges::transform(sums, shares.begin(),
                         [&](std::int64_t sum) { return static_cast<double>(sum) / total; });
  return shares;
}

}  // namespace boscage

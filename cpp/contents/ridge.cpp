#include "contents/ridge.h"

#include <numeric>
#include <utility>

namespace boscage {
namespace {

// For items whose mean square norm is 1.
constexpr float kPenalty = 0.4F;
constexpr int kPatience = 2;
constexpr double kLeastProgress = 1e-3;

template <class T>
T total(const std::array<T, kLanes>& lanes) {
  return std::accumulate(lanes.begin(), lanes.begin() + kRidgeFolds, T{});
}

// For each lane, the sum over the folds that it trains on.
Lanes others(const Lanes& own) {
  const float all = total(own);
  return by_lane([&](std::size_t lane) { return all - own[lane]; });
}

Lanes times(const Lanes& left, const Lanes& right) {
  return by_lane([&](std::size_t lane) { return left[lane] * right[lane]; });
}

Lanes ratio(const WideLanes& above, const WideLanes& below) {
  return by_lane([&](std::size_t lane) { return below[lane] > 1e-30 ? above[lane] / below[lane] : 0; });
}

void add_times(Lanes& sums, const Lanes& factors, const Lanes& values) {
  sums = by_lane([&](std::size_t lane) { return sums[lane] + factors[lane] * values[lane]; });
}

// Trees do not mind the scale of a score, so this is the squared error that its best multiple removes.
double left_out_gain(Team& team, const Design& design, const FoldSums& sums, std::span<const Lanes> scores) {
  const WideLanes moments = design.sum(team, [&](std::size_t item) {
    const Lanes& score = scores[item];
    return Lanes{total(times(score, sums.targets[item])),
                 total(times(times(score, score), sums.weights[item]))};
  });
  return moments[1] > 0 ? moments[0] * std::abs(moments[0]) / moments[1] : 0;
}

}  // namespace

void centre(Team& team, const Design& design, FoldSums& sums) {
  const WideLanes totals = design.sum(
      team, [&](std::size_t item) { return Lanes{total(sums.targets[item]), total(sums.weights[item])}; });
  const Lanes shift = by_lane([&](std::size_t) { return totals[1] > 0 ? -totals[0] / totals[1] : 0; });
  design.for_each_item(team,
                       [&](std::size_t item) { add_times(sums.targets[item], shift, sums.weights[item]); });
}

std::vector<Lanes> fit_ridge(Team& team, const Design& design, const FoldSums& sums, int most_steps) {
  std::vector<Lanes> values(design.items());
  design.for_each_item(team, [&](std::size_t item) { values[item] = others(sums.targets[item]); });
  std::vector<Lanes> residual = design.transpose(team, values);
  std::vector<Lanes> direction = residual;
  std::vector<Lanes> weights(design.terms());
  std::vector<Lanes> scores(design.items());
  std::vector<Lanes> moves(design.items());
  WideLanes square = dot(residual, residual);
  const Lanes penalty = by_lane([](std::size_t) { return kPenalty; });

  std::vector<Lanes> best;
  double best_gain = 0;
  for (int step = 0, idle = 0; step < most_steps && idle < kPatience; ++step) {
    design.multiply(team, direction, moves);
    design.for_each_item(
        team, [&](std::size_t item) { values[item] = times(moves[item], others(sums.weights[item])); });
    std::vector<Lanes> curved = design.transpose(team, values);
    for (std::size_t term = 0; term < design.terms(); ++term)
      add_times(curved[term], penalty, direction[term]);
    const Lanes length = ratio(square, dot(direction, curved));
    const Lanes back = by_lane([&](std::size_t lane) { return -length[lane]; });
    for (std::size_t term = 0; term < design.terms(); ++term) {
      add_times(weights[term], length, direction[term]);
      add_times(residual[term], back, curved[term]);
    }
    design.for_each_item(team, [&](std::size_t item) { add_times(scores[item], length, moves[item]); });

    const double gain = left_out_gain(team, design, sums, scores);
    idle = step == 0 || gain > best_gain + kLeastProgress * std::abs(best_gain) ? 0 : idle + 1;
    if (step == 0 || gain > best_gain) best = weights, best_gain = gain;

    const WideLanes before = std::exchange(square, dot(residual, residual));
    const Lanes kept = ratio(square, before);
    for (std::size_t term = 0; term < design.terms(); ++term)
      direction[term] = by_lane(
          [&](std::size_t lane) { return residual[term][lane] + kept[lane] * direction[term][lane]; });
  }
  return best;
}

double agreement(Team& team, const Design& design, const FoldSums& sums, std::span<const Lanes> weights) {
  std::vector<Lanes> scores(design.items());
  design.multiply(team, weights, scores);
  const WideLanes moments = design.sum(team, [&](std::size_t item) {
    const float product = total(times(scores[item], sums.targets[item]));
    return Lanes{product, product * product};
  });
  // Two items each enter the other's score, which doubles the variance.
  return moments[1] > 0 ? moments[0] / std::sqrt(2 * moments[1]) : 0;
}

}  // namespace boscage

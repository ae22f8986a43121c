// A matrix of items by terms, for linear fits: bags by tokens, or rows by coordinates. Each product serves
// several fits at once, one in each lane.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "base/communicator.h"
#include "base/team.h"

namespace boscage {

constexpr std::size_t kLanes = 8;
using Lanes = std::array<float, kLanes>;
using WideLanes = std::array<double, kLanes>;
using WholeLanes = std::array<std::int32_t, kLanes>;

// A running sum in two of the registers that every processor has. Compilers leave a plain array in memory.
class LaneSum {
 public:
  void add(const Lanes& lanes, float factor = 1) {
    const auto halves = std::bit_cast<Halves>(lanes);
    sum_.low += halves.low * factor;
    sum_.high += halves.high * factor;
  }
  Lanes lanes() const { return std::bit_cast<Lanes>(sum_); }

 private:
  using Half = float __attribute__((vector_size(sizeof(Lanes) / 2)));
  struct Halves {
    Half low, high;
  };
  Halves sum_{};
};

// An entry is a whole number times a scale for its item and one for its term. Sums over items are of
// integers, so they do not depend on threads, workers or the order of the items.
class Design {
 public:
  virtual ~Design() = default;

  std::size_t items() const { return item_scales_.size(); }
  std::size_t terms() const { return term_scales_.size(); }
  const std::vector<float>& term_scales() const { return term_scales_; }

  // For each item, its entries times the terms' weights.
  void multiply(Team& team, std::span<const Lanes> weights, std::span<Lanes> scores) const;
  // For each term, its entries times the items' values.
  std::vector<Lanes> transpose(Team& team, std::span<const Lanes> values) const;

  // Calls visit(item) for each, on any thread.
  template <class Visit>
  void for_each_item(Team& team, const Visit& visit) const {
    for_each_run(team, [&](std::size_t first, std::size_t last, std::size_t) {
      for (std::size_t item = first; item < last; ++item) visit(item);
    });
  }

  // The sum of of_item(item), which gives Lanes, over the items of all workers.
  template <class OfItem>
  WideLanes sum(Team& team, const OfItem& of_item) const {
    std::vector<Lanes> largest(runs(), Lanes{});
    for_each_run(team, [&](std::size_t first, std::size_t last, std::size_t run) {
      Lanes most{};
      for (std::size_t item = first; item < last; ++item) {
        const Lanes values = of_item(item);
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          most[lane] = std::max(most[lane], std::abs(values[lane]));
      }
      largest[run] = most;
    });
    const WideLanes scales = grid_for(largest);
    std::vector<std::array<std::int64_t, kLanes>> sums(runs());
    for_each_run(team, [&](std::size_t first, std::size_t last, std::size_t run) {
      std::array<std::int64_t, kLanes> own{};
      for (std::size_t item = first; item < last; ++item) {
        const Lanes values = of_item(item);
        for (std::size_t lane = 0; lane < kLanes; ++lane)
          own[lane] += static_cast<std::int32_t>(values[lane] * scales[lane]);
      }
      sums[run] = own;
    });
    return total_of(sums, scales);
  }

 protected:
  // `communicator` reaches the workers that hold the other items.
  explicit Design(Communicator& communicator) : communicator_(communicator) {}

  // The two products without scales, for a run of items. The magnitudes of all values add up to under 2^31.
  virtual void multiply_whole(std::size_t first, std::size_t last, const Lanes* weights,
                              Lanes* scores) const = 0;
  virtual void transpose_whole(std::size_t first, std::size_t last, const WholeLanes* values,
                               std::int64_t* sums) const = 0;

  // For each term and lane, the exact sum over all workers.
  std::vector<std::int64_t> transpose_exactly(Team& team, std::span<const WholeLanes> values) const;

  std::vector<float> item_scales_;
  std::vector<float> term_scales_;

 private:
  static constexpr std::size_t kRunItems = 1024;

  std::size_t runs() const { return divide_up(items(), kRunItems); }

  template <class Visit>
  void for_each_run(Team& team, const Visit& visit) const {
    team.for_each(runs(), [&](std::size_t run, int) {
      visit(run * kRunItems, std::min(items(), (run + 1) * kRunItems), run);
    });
  }

  WideLanes grid_for(const std::vector<Lanes>& largest) const;
  WideLanes total_of(std::span<const std::array<std::int64_t, kLanes>> sums, const WideLanes& scales) const;

  Communicator& communicator_;
};

// Lanes made of of_lane(lane).
template <class OfLane>
Lanes by_lane(const OfLane& of_lane) {
  Lanes lanes;
  for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<float>(of_lane(lane));
  return lanes;
}

// The products of two columns of lanes, which every worker holds whole.
WideLanes dot(std::span<const Lanes> left, std::span<const Lanes> right);

}  // namespace boscage

#include "contents/design.h"

#include "base/fixed_point.h"

namespace boscage {

WideLanes Design::grid_for(const std::vector<Lanes>& largest) const {
  const auto larger = [](const Lanes& a, const Lanes& b) {
    return by_lane([&](std::size_t lane) { return std::max(a[lane], b[lane]); });
  };
  std::vector<Lanes> most(1, Lanes{});
  for (const Lanes& each : largest) most[0] = larger(most[0], each);
  communicator_.merge(most, larger);
  WideLanes scales;
  for (std::size_t lane = 0; lane < kLanes; ++lane) scales[lane] = scale_to_bits(most[0][lane], 30);
  return scales;
}

WideLanes Design::total_of(std::span<const std::array<std::int64_t, kLanes>> sums,
                           const WideLanes& scales) const {
  std::array<std::int64_t, kLanes> whole{};
  for (const auto& each : sums) std::ranges::transform(whole, each, whole.begin(), std::plus{});
  communicator_.all_reduce(whole);
  WideLanes total;
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    total[lane] = static_cast<double>(whole[lane]) / scales[lane];
  return total;
}

void Design::multiply(Team& team, std::span<const Lanes> weights, std::span<Lanes> scores) const {
  std::vector<Lanes> scaled(terms());
  for (std::size_t term = 0; term < terms(); ++term)
    scaled[term] = by_lane([&](std::size_t lane) { return weights[term][lane] * term_scales_[term]; });
  for_each_run(team, [&](std::size_t first, std::size_t last, std::size_t) {
    multiply_whole(first, last, scaled.data(), scores.data());
    for (std::size_t item = first; item < last; ++item) {
      for (float& score : scores[item]) score *= item_scales_[item];
    }
  });
}

std::vector<std::int64_t> Design::transpose_exactly(Team& team, std::span<const WholeLanes> values) const {
  // Each share has sums of its own, so it must be large enough to pay for them.
  const std::size_t shares = std::clamp<std::size_t>(items() / (terms() / 8 + 256), 1, team.size());
  std::vector<std::vector<std::int64_t>> sums(shares);
  team.for_each(shares, [&](std::size_t share, int) {
    sums[share].resize(terms() * kLanes);
    transpose_whole(items() * share / shares, items() * (share + 1) / shares, values.data(),
                    sums[share].data());
  });
  for (const auto& others : std::span(sums).subspan(1))
    std::ranges::transform(sums[0], others, sums[0].begin(), std::plus{});
  communicator_.all_reduce(sums[0]);
  return std::move(sums[0]);
}

std::vector<Lanes> Design::transpose(Team& team, std::span<const Lanes> values) const {
  WideLanes scales = sum(team, [&](std::size_t item) {
    return by_lane([&](std::size_t lane) { return std::abs(values[item][lane] * item_scales_[item]); });
  });
  for (double& scale : scales) scale = scale_to_bits(scale, 30);
  std::vector<WholeLanes> whole(items());
  for_each_item(team, [&](std::size_t item) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      whole[item][lane] =
          static_cast<std::int32_t>(round_small(values[item][lane] * item_scales_[item] * scales[lane]));
  });
  const std::vector<std::int64_t> sums = transpose_exactly(team, whole);
  for (double& scale : scales) scale = 1 / scale;
  std::vector<Lanes> products(terms());
  for (std::size_t term = 0; term < terms(); ++term) {
    products[term] = by_lane([&](std::size_t lane) {
      return static_cast<double>(sums[term * kLanes + lane]) * scales[lane] * term_scales_[term];
    });
  }
  return products;
}

WideLanes dot(std::span<const Lanes> left, std::span<const Lanes> right) {
  WideLanes sums{};
  for (std::size_t at = 0; at < left.size(); ++at) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      sums[lane] += static_cast<double>(left[at][lane]) * right[at][lane];
  }
  return sums;
}

}  // namespace boscage

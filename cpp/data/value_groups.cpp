#include "data/value_groups.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "data/value_sort.h"

namespace boscage {
namespace {

constexpr std::size_t kBuckets = 4096;

template <class IsChosen>
std::vector<ValueGroup> sort_values(const ValueSample& sample, const IsChosen& is_chosen) {
  std::vector<double> values;
  std::vector<std::int64_t> weights;
  values.reserve(sample.size());
  weights.reserve(sample.size());
  sample.for_each([&](double value, std::int64_t weight) {
    if (!is_chosen(value)) return;
    // Counts and flags come in runs of one value.
    if (values.empty() || values.back() != value) {
      values.push_back(value);
      weights.push_back(0);
    }
    weights.back() += weight;
  });
  std::vector<ValueGroup> groups;
  groups.reserve(values.size());
  for (const std::uint32_t at : sorted_order(values)) {
    if (groups.empty() || groups.back().lowest != values[at]) groups.push_back({values[at], values[at], 0});
    groups.back().weight += weights[at];
  }
  return groups;
}

// One pass drops the values into buckets. Only those in buckets that turn out too coarse are then sorted.
template <class Position>
std::vector<ValueGroup> bucket_values(const ValueSample& sample, std::size_t bins, const Position& position) {
  const double origin = position(sample.lowest);
  // Each extreme, which may be a code, falls just across a border into a bucket of its own.
  constexpr double kSliver = 1e-7;
  const double scale = (kBuckets - 4 + 2 * kSliver) / (position(sample.highest) - origin);
  // Only zero can lie outside the range of the non-zero values.
  const auto bucket_of = [&](double value) {
    return static_cast<int>(
        std::min(std::max((position(value) - origin) * scale + (2 - kSliver), 0.0), kBuckets - 1.0));
  };
  std::vector<ValueGroup> buckets(kBuckets, {HUGE_VAL, -HUGE_VAL, 0});
  std::int64_t all_weight = 0;
  std::int64_t total = 0;  // without the zeros
  sample.for_each([&](double value, std::int64_t weight) {
    ValueGroup& bucket = buckets[bucket_of(value)];
    bucket = {std::min(bucket.lowest, value), std::max(bucket.highest, value), bucket.weight + weight};
    all_weight += weight;
    total += value != 0 ? weight : 0;
  });
  // Closed up without a branch: with about as many values as buckets, it would be a coin toss.
  std::size_t count = 0;
  for (const ValueGroup bucket : buckets) {
    buckets[count] = bucket;
    count += static_cast<std::size_t>(bucket.lowest <= bucket.highest);
  }
  buckets.resize(count);
  const bool are_few = count < 2 * bins;
  const std::int64_t most = are_few ? -1 : total / static_cast<std::int64_t>(2 * bins);
  const auto is_coarse = [&](const ValueGroup& bucket) {
    const bool ends_at_zero = bucket.lowest == 0 || bucket.highest == 0;
    return (bucket.weight > most || ends_at_zero) && bucket.lowest < bucket.highest;
  };
  std::array<bool, kBuckets> is_refined{};
  std::int64_t coarse_weight = 0;
  const std::size_t coarse = std::erase_if(buckets, [&](const ValueGroup& bucket) {
    if (!is_coarse(bucket)) return false;
    is_refined[bucket_of(bucket.lowest)] = true;
    coarse_weight += bucket.weight;
    return true;
  });
  if (coarse == 0) return buckets;
  // A far value has squeezed the rest into a few buckets, and the light ones among those may hide a gap.
  if (all_weight - coarse_weight < total / 16) return sort_values(sample, [](double) { return true; });
  const std::vector<ValueGroup> refined =
      sort_values(sample, [&](double value) { return is_refined[bucket_of(value)]; });
  std::vector<ValueGroup> groups(buckets.size() + refined.size());
  std::ranges::merge(buckets, refined, groups.begin(), {}, &ValueGroup::lowest, &ValueGroup::lowest);
  return groups;
}

}  // namespace

std::vector<ValueGroup> group_values(const ValueSample& sample, std::size_t bins) {
  const double range = sample.highest - sample.lowest;
  // With fewer values than two a bin, the buckets would be refined to single values anyway.
  if (sample.size() < 2 * bins || !(range > 1e-300 && range < 1e300))
    return sort_values(sample, [](double) { return true; });
  if (sample.lowest <= 0 || sample.highest < 1000 * sample.lowest)
    return bucket_values(sample, bins, [](double value) { return value; });
  // The bits of a positive double are nearly its logarithm, which suits values of many sizes.
  return bucket_values(sample, bins,
                       [](double value) { return static_cast<double>(std::bit_cast<std::int64_t>(value)); });
}

}  // namespace boscage

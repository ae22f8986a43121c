#include "data/isolated_values.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/natural_log.h"

namespace boscage {
namespace {

// A group or a gap is compared with at least this many groups beside it.
constexpr std::ptrdiff_t kNeighbours = 8;
// This many values from each end may be codes.
constexpr std::ptrdiff_t kMostCodes = 4;
// A gap is wide from this many times the width of the bin beside it.
constexpr double kWideGap = 2;

// Whether a single value is repeated far more than the groups that follow it in the direction of `step`.
bool is_spike(const ValueGroup* group, std::ptrdiff_t step) {
  if (group->lowest != group->highest) return false;
  int lighter = 0;
  for (std::ptrdiff_t at = 1; at <= kNeighbours; ++at)
    lighter += 2 * group->weight > 5 * group[at * step].weight ? 1 : 0;
  return lighter > kNeighbours / 2;
}

// The gap from `beyond` to `near`, in widths of the stretch from `near` to `far`. Sizes that differ
// severalfold are also compared as ratios: one cent is far from a dollar, even among prices in the hundreds.
double relative_gap(double beyond, double near, double far) {
  const double linear = (near - beyond) / (far - near);
  const bool shrinks = near > 0 ? beyond >= 0 && 2 * beyond < near : beyond <= 0 && 2 * beyond > near;
  return shrinks && far / near > 1
             ? std::max(linear, natural_log(std::abs(near / beyond)) / natural_log(far / near))
             : linear;
}

// The gap before `groups[near]`, coming in the direction of `step`, against the bin that would start there.
double gap_before(const std::vector<ValueGroup>& groups, std::ptrdiff_t near, std::ptrdiff_t step,
                  std::int64_t bin_weight) {
  const auto start = [&](std::ptrdiff_t at) { return step > 0 ? groups[at].lowest : groups[at].highest; };
  const double beyond = step > 0 ? groups[near - 1].highest : groups[near + 1].lowest;
  std::int64_t weight = 0;
  for (std::ptrdiff_t far = near; far >= 0 && far < std::ssize(groups); far += step) {
    if (weight >= bin_weight && std::abs(far - near) >= kNeighbours)
      return relative_gap(beyond, start(near), start(far));
    weight += groups[far].weight;
  }
  return 0;
}

}  // namespace

std::vector<std::size_t> find_breaks(const std::vector<ValueGroup>& groups, std::int64_t bin_weight,
                                     std::size_t most) {
  const std::ptrdiff_t count = std::ssize(groups);
  if (count <= kMostCodes + kNeighbours) return {};
  std::vector<std::pair<double, std::size_t>> found;  // how marked a break is, and the group before it
  const auto offer = [&](std::ptrdiff_t before, double score) {
    if (score >= kWideGap && before >= 0 && before + 1 < count && groups[before].weight <= bin_weight &&
        groups[before + 1].weight <= bin_weight)
      found.emplace_back(score, before);
  };
  for (std::ptrdiff_t depth = 0; depth < kMostCodes; ++depth) {
    for (const auto& [at, step] : {std::pair(depth, 1), std::pair(count - 1 - depth, -1)}) {
      if (!is_spike(&groups[at], step)) continue;
      offer(at - 1, kWideGap);
      offer(at, kWideGap);
    }
  }
  // The lowest value from a group on, and the highest up to one.
  const auto from = [&](std::ptrdiff_t at) { return groups[std::min(at, count - 1)].lowest; };
  const auto up_to = [&](std::ptrdiff_t at) { return groups[std::max<std::ptrdiff_t>(at, 0)].highest; };
  // Nearly every gap is ruled out by its neighbours alone, and most by those of a whole run of gaps.
  const auto may_be_wide = [&](std::ptrdiff_t first, std::ptrdiff_t last) {
    const double low = up_to(first);
    const double high = from(last);
    const double above = last + kNeighbours < count ? from(last + kNeighbours) - high : HUGE_VAL;
    const double below = first >= kNeighbours ? low - up_to(first - kNeighbours) : HUGE_VAL;
    return high - low >= std::min(kWideGap * std::min(above, below), std::abs(low + high) / 3);
  };
  for (std::ptrdiff_t run = 0; run + 1 < count; run += kNeighbours) {
    if (!may_be_wide(run, run + kNeighbours)) continue;
    for (std::ptrdiff_t at = run; at < std::min(run + kNeighbours, count - 1); ++at) {
      if (!may_be_wide(at, at + 1)) continue;
      offer(at, gap_before(groups, at + 1, 1, bin_weight));
      offer(at, gap_before(groups, at, -1, bin_weight));
    }
  }
  std::ranges::sort(found, std::greater{});
  std::vector<std::size_t> breaks;
  for (const auto& [score, before] : found) {
    if (breaks.size() < most && std::ranges::find(breaks, before) == breaks.end()) breaks.push_back(before);
  }
  std::ranges::sort(breaks);
  return breaks;
}

}  // namespace boscage

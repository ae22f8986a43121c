#include "data/rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "model/features/feature_type.h"

namespace boscage {
namespace {

// Two roundings move a value by up to 2^-23 of its size, so the middle of a wider gap than this is safe.
constexpr double kNarrowGap = 0x1p-22;

// Rounding makes a few copies of a value, far closer together than the feature's other values.
constexpr std::size_t kMostCopies = 32;
constexpr double kMostShareOfSpread = 0x1p-10;

bool is_whole(double value) {
  return std::abs(value) >= 0x1p52 || static_cast<double>(static_cast<std::int64_t>(value)) == value;
}

// The highest double that rounds to the same 24 bits as `value`. Every number is on the same side of it as
// that number's float32 is.
double rounding_boundary(double value) {
  constexpr std::uint64_t kHalfStep = std::uint64_t{1} << 28;
  const std::uint64_t steps = (std::bit_cast<std::uint64_t>(value) + kHalfStep) / (2 * kHalfStep);
  const std::uint64_t margin = kHalfStep - steps % 2;  // a tie goes to the even neighbour
  return std::bit_cast<double>(2 * kHalfStep * steps + (value > 0 ? margin : -margin));
}

// Reads runs of rows that are chosen by their global numbers, about 2,048 in all.
double sample_cancellation(const Dataset& data, const Feature& feature) {
  constexpr std::uint64_t kRun = 128;
  const std::uint64_t period = kRun * (1 + data.training_rows() / 2048);
  double largest = 0;
  for (const Block& block : data.blocks()) {
    if (block.is_validation) continue;
    const std::uint64_t end = block.first_id + block.rows;
    for (std::uint64_t start = block.first_id / period * period; start < end; start += period) {
      const std::uint64_t first = std::max(start, block.first_id);
      if (first >= start + kRun) continue;
      largest = std::max(largest, feature.type().cancellation(feature, *block.table,
                                                              block.table_row + (first - block.first_id),
                                                              std::min(start + kRun, end) - first));
    }
  }
  return largest;
}

}  // namespace

double Rounding::threshold_between(double low, double high) const {
  const auto parts = [&](double threshold) { return threshold >= low && threshold < high; };
  // A new value of a grid often lies just halfway, where the error of a computed one would decide its side.
  const double share = is_computed ? 0.5137 : 0.5;
  const double middle = low * (1 - share) + high * share;
  if (!parts(middle)) return low;
  const bool is_narrow = high - low <= kNarrowGap * std::abs(middle);
  // Small whole numbers are never rounded, and those far apart, such as days, never as far as the middle.
  const bool is_safe = is_whole(low) && is_whole(high) &&
                       (std::abs(middle) < 0x1p23 || high - low > 0x1p-16 * std::abs(middle));
  if (middle == 0 || is_narrow || is_safe) return middle;
  const double boundary = rounding_boundary(middle);
  return parts(boundary) ? boundary : middle;
}

void Rounding::join(std::vector<ValueGroup>& groups) const {
  if (groups.empty()) return;
  // Without the ends, which may be codes far from the rest.
  const std::size_t trimmed = groups.size() / 8;
  const double widest =
      kMostShareOfSpread * (groups[groups.size() - 1 - trimmed].highest - groups[trimmed].lowest);
  // Arithmetic reaches nearly the same value in many ways, and past 2^52 its results only look whole.
  const std::size_t most_copies = is_computed ? std::max(kMostCopies, trimmed) : kMostCopies;
  const auto is_exact = [&](double value) {
    return is_whole(value) && !(is_computed && std::abs(value) >= 0x1p52);
  };
  const auto are_copies = [&](const ValueGroup& below, const ValueGroup& above) {
    const double gap = above.lowest - below.highest;
    return gap <= kNarrowGap * (std::abs(above.lowest) + cancellation) && gap < widest &&
           !(is_exact(below.highest) && is_exact(above.lowest));
  };
  auto kept = std::ranges::adjacent_find(groups, are_copies);
  for (auto first = kept; first != groups.end();) {
    auto last = first;
    while (last + 1 != groups.end() && are_copies(last[0], last[1])) ++last;
    if (static_cast<std::size_t>(last - first) < most_copies) {
      for (*kept = *first++; first <= last; ++first)
        *kept = {kept->lowest, first->highest, kept->weight + first->weight};
      ++kept;
    } else {
      while (first <= last) *kept++ = *first++;
    }
  }
  groups.erase(kept, groups.end());
}

std::vector<Rounding> measure_rounding(Team& team, const Dataset& data,
                                       const std::vector<TrainingFeature>& features) {
  std::vector<std::size_t> computed;
  for (std::size_t index = 0; index < features.size(); ++index) {
    if (features[index].feature.type().combines_numbers()) computed.push_back(index);
  }
  std::vector<Rounding> found(features.size());
  if (computed.empty()) return found;
  std::vector<double> sizes(computed.size());
  team.for_each(computed.size(), [&](std::size_t at, int) {
    sizes[at] = sample_cancellation(data, features[computed[at]].feature);
  });
  data.communicator().merge(sizes, [](double a, double b) { return std::max(a, b); });
  for (std::size_t at = 0; at < computed.size(); ++at) found[computed[at]] = {true, sizes[at]};
  return found;
}

}  // namespace boscage

#include "data/ranked_matrix.h"

#include <cmath>

#include "base/require.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

RankedFeature rank_values(const Dataset& data, const std::vector<TrainingFeature>& features,
                          std::int32_t index, Rounding rounding) {
  std::vector<double> all(data.rows());
  for (const Block& block : data.blocks()) {
    for_each_run(features, {&index, 1}, block, [&](std::size_t, const Run& run) {
      for (std::size_t at = 0; at < run.count; ++at) all[block.first + run.row(at)] = run.values[at];
    });
  }
  RankedFeature ranked{rounding, {}, std::vector<std::uint32_t>(data.rows()), {}};
  ranked.sorted.reserve(data.rows());
  std::vector<std::uint32_t> present;
  for (std::uint32_t row = 0; row < data.rows(); ++row) {
    if (std::isnan(all[row])) {
      ranked.sorted.push_back({row, 0});
    } else {
      all[present.size()] = all[row];
      present.push_back(row);
    }
  }
  const std::vector<std::uint32_t> order = sorted_order({all.data(), present.size()});
  const bool is_category = features[index].feature.is_split_by_sets();
  if (!is_category) {
    for (const std::uint32_t at : order) {
      if (ranked.values.empty() || ranked.values.back().lowest != all[at])
        ranked.values.push_back({all[at], all[at], 0});
    }
    rounding.join(ranked.values);
  }
  std::uint32_t rank = 1;
  for (const std::uint32_t at : order) {
    // A category's rank is its code plus one, whether or not every code occurs.
    if (is_category) {
      rank = static_cast<std::uint32_t>(all[at] + 1);
    } else if (all[at] > ranked.values[rank - 1].highest) {
      ++rank;
    }
    ranked.ranks[present[at]] = rank;
    ranked.sorted.push_back({present[at], rank});
  }
  return ranked;
}

}  // namespace

RankedMatrix::RankedMatrix(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features) {
  add(team, data, features);
}

void RankedMatrix::add(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features) {
  const auto first = static_cast<std::int32_t>(features_.size());
  features_.resize(first + features.size());
  require(data.communicator().is_alone(), "exact splits (max_bins=None) need all rows on one machine");
  const std::vector<Rounding> rounding = measure_rounding(team, data, features);
  team.for_each(features.size(), [&](std::size_t index, int) {
    features_[first + index] = rank_values(data, features, static_cast<std::int32_t>(index), rounding[index]);
  });
  for (std::int32_t index = first; index < std::ssize(features_); ++index) {
    if (features_[index].sorted.front().rank != features_[index].sorted.back().rank) usable_.push_back(index);
  }
}

}  // namespace boscage

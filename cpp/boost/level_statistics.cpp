#include "boost/level_statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/fixed_point.h"
#include "base/round_to_bits.h"
#include "tree/split.h"

namespace boscage {
namespace {

constexpr std::size_t kFolds = InnerFolds::kCount;
constexpr int kStoredBits = 10;
// Levels must differ by this many standard errors more than chance would make them.
constexpr double kLeastEvidence = 2;
constexpr std::int64_t kLeastSubsetRows = 12;
// A subset costs as much as any feature, so those after the first must hold this share of the rows.
constexpr double kLeastSubsetShare = 0.1;

struct Sums {
  double gradient = 0;
  double hessian = 0;
};

// A response summed by level and fold, over all workers.
class FoldSums {
 public:
  FoldSums(const Dataset& data, const InnerFolds& folds, const Levels& levels, const Response& response)
      : gradients_(response.mass.gradient, false),
        hessians_(response.mass.hessian, false),
        sums_(2 * kFolds * (levels.count + 1)) {
    for (std::size_t row = 0; row < data.rows(); ++row) {
      if (folds.of(row) == InnerFolds::kOutside) continue;
      std::int64_t* const sum = &sums_[2 * (kFolds * levels.of_row[row] + folds.of(row))];
      sum[0] += gradients_.encode(response.gradients[row].first, data.weight(row));
      sum[1] += hessians_.encode(response.gradients[row].second, data.weight(row));
    }
    data.communicator().all_reduce(sums_);
  }

  Sums within(std::size_t level, std::size_t fold) const {
    const std::int64_t* const sum = &sums_[2 * (kFolds * level + fold)];
    return {gradients_.decode(sum[0]), hessians_.decode(sum[1])};
  }

  // Leaving out kOutside leaves out nothing.
  Sums without(std::size_t level, std::size_t left_out) const {
    std::int64_t total[2]{};
    for (std::size_t at = 0; at < 2 * kFolds; ++at)
      total[at % 2] += at / 2 != left_out ? sums_[2 * kFolds * level + at] : 0;
    return {gradients_.decode(total[0]), hessians_.decode(total[1])};
  }

 private:
  FixedPoint gradients_;
  FixedPoint hessians_;
  std::vector<std::int64_t> sums_;
};

// The Hessian to add to each level's: the noise over the variance of the levels' true steps. Two folds of a
// level share its true step and nothing else, so their products tell that variance.
std::optional<double> estimate_prior(const FoldSums& sums, std::size_t levels, double row_hessian) {
  double shared = 0, shared_unit = 0, chance = 0;
  double own = 0, own_unit = 0, cells = 0;
  for (std::size_t level = 0; level < levels; ++level) {
    Sums before;
    double squares = 0, products = 0, hessian_products = 0, squared_products = 0;
    for (std::size_t fold = 0; fold < kFolds; ++fold) {
      const auto [gradient, hessian] = sums.within(level, fold);
      if (hessian == 0) continue;
      products += gradient * before.gradient;
      hessian_products += hessian * before.hessian;
      squared_products += gradient * gradient * squares;
      squares += gradient * gradient;
      before = {before.gradient + gradient, before.hessian + hessian};
      own += gradient * gradient / (hessian + row_hessian);
      own_unit += hessian * hessian / (hessian + row_hessian);
      cells += hessian / (hessian + row_hessian);
    }
    const double weight = 1 / (before.hessian + row_hessian);
    shared += weight * products;
    shared_unit += weight * hessian_products;
    chance += weight * weight * squared_products;
  }
  if (!(shared > kLeastEvidence * std::sqrt(chance))) return std::nullopt;
  const double variance = shared / shared_unit;
  const double noise = (own - variance * own_unit) / cells;
  return std::clamp(noise / variance, 0.5 * row_hessian, 4 * row_hessian);
}

// The loss's own best step for each level without each fold, and last without none.
std::vector<float> refit_levels(const Loss& loss, const InnerFolds& folds, const Levels& levels,
                                const Response& response) {
  std::vector<std::uint32_t> starts(levels.count + 3);
  for (const std::uint32_t level : levels.of_row) ++starts[level + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::uint32_t> by_level(levels.of_row.size());
  for (std::uint32_t row = 0; row < by_level.size(); ++row) by_level[starts[levels.of_row[row] + 1]++] = row;
  std::vector<float> steps((kFolds + 1) * levels.count);
  std::vector<Weighted> residuals;
  for (std::size_t at = 0; at < steps.size(); ++at) {
    const std::size_t level = at / (kFolds + 1);
    residuals.clear();
    for (const std::uint32_t row :
         std::span(by_level.data() + starts[level], by_level.data() + starts[level + 1])) {
      if (folds.of(row) != InnerFolds::kOutside && folds.of(row) != at % (kFolds + 1))
        residuals.push_back({response.residuals[row], loss.data().weight(row)});
    }
    steps[at] = static_cast<float>(loss.refit_leaf(residuals, response.output, loss.shape()));
  }
  return steps;
}

// value(level, fold) is what the rows of that fold see. The table holds that for kOutside.
template <class Value>
TrainingFeature cross_fitted(const InnerFolds& folds, const Levels& levels, const Value& value) {
  const auto stored = [&](std::size_t level, std::size_t fold) {
    return level < levels.count ? static_cast<float>(round_to_bits(value(level, fold), kStoredBits)) : 0;
  };
  TrainingFeature made{levels.table, std::vector<float>(levels.of_row.size())};
  for (std::size_t level = 0; level < levels.count; ++level)
    made.feature.values.push_back(stored(level, InnerFolds::kOutside));
  // Each is worked out for the first row that needs it: rare levels need few, and common ones many times.
  std::vector<float> known((kFolds + 1) * (levels.count + 1), NAN);
  for (std::size_t row = 0; row < levels.of_row.size(); ++row) {
    float& seen = known[(kFolds + 1) * levels.of_row[row] + folds.of(row)];
    if (std::isnan(seen)) seen = stored(levels.of_row[row], folds.of(row));
    made.out_of_fold[row] = seen;
  }
  return made;
}

}  // namespace

TrainingFeature level_counts(const Dataset& data, const InnerFolds& folds, const Levels& levels,
                             std::span<const std::int64_t> rows) {
  // A row leaves out its whole group: the number of its own copies may tell its class.
  std::vector<std::int64_t> by_fold(folds.has_groups() ? (kFolds + 1) * (levels.count + 1) : 0);
  if (folds.has_groups()) {
    for (std::size_t row = 0; row < data.rows(); ++row)
      ++by_fold[(kFolds + 1) * levels.of_row[row] + folds.of(row)];
    data.communicator().all_reduce(by_fold);
  }
  return cross_fitted(folds, levels, [&](std::size_t level, std::size_t fold) {
    const auto all = static_cast<double>(rows[level]);
    if (fold == InnerFolds::kOutside) return all;
    if (!folds.has_groups()) return all - 1;
    return (all - static_cast<double>(by_fold[(kFolds + 1) * level + fold])) * kFolds / (kFolds - 1);
  });
}

std::vector<TrainingFeature> level_effects(const Loss& loss, const InnerFolds& folds, const Levels& levels,
                                           std::span<const Response> responses) {
  const Dataset& data = loss.data();
  std::vector<TrainingFeature> made;
  for (const Response& response : responses) {
    const FoldSums sums(data, folds, levels, response);
    const double row_hessian =
        round_to_bits(response.mass.hessian / static_cast<double>(data.training_rows()), 8);
    const std::optional<double> prior = estimate_prior(sums, levels.count, row_hessian);
    if (!prior) continue;
    const std::vector<float> refitted =
        response.residuals.empty() ? std::vector<float>{} : refit_levels(loss, folds, levels, response);
    made.push_back(cross_fitted(folds, levels, [&](std::size_t level, std::size_t fold) {
      const auto [gradient, hessian] = sums.without(level, fold);
      return (refitted.empty() ? 0 - gradient : hessian * refitted[(kFolds + 1) * level + fold]) /
             (hessian + *prior);
    }));
  }
  return made;
}

std::vector<TrainingFeature> level_subsets(std::int32_t column, std::span<const std::int64_t> rows) {
  std::vector<std::int64_t> codes;
  for (std::int64_t code = 0; code + 1 < std::ssize(rows); ++code) {
    if (rows[code] >= kLeastSubsetRows) codes.push_back(code);
  }
  std::ranges::stable_sort(codes, std::greater{}, [&](std::int64_t code) { return rows[code]; });
  constexpr std::size_t kSize = kMaxSetLevels - 1;
  const auto least = kLeastSubsetShare * static_cast<double>(std::reduce(rows.begin(), rows.end()));
  std::vector<TrainingFeature> made;
  for (std::size_t first = 0; first < codes.size(); first += kSize) {
    const auto own = std::span(codes).subspan(first, std::min(kSize, codes.size() - first));
    // The last may be short, and is judged as if it were full.
    if (first > 0 && static_cast<double>(rows[own[own.size() / 2]] * kSize) < least) break;
    std::ranges::sort(own);
    made.push_back({{FeatureKind::level_subset, {column}, 0, {own.begin(), own.end()}}});
  }
  return made;
}

}  // namespace boscage

#include "data/category_statistics.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/fixed_point.h"
#include "data/role.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

constexpr std::size_t kFolds = 5;

// A level's mean is shrunk as if by this many rows of the overall mean.
constexpr double kPriorRows = 2;

}  // namespace

CategoryStatistics::CategoryStatistics(const Dataset& data, std::vector<std::vector<float>> targets,
                                       const std::int64_t* groups, const std::uint8_t* roles, RandomKey key)
    : data_(data), targets_(std::move(targets)), folds_(kFolds) {
  for (const Block& block : data.blocks()) {
    for (std::size_t row = 0; row < block.rows && !block.is_validation; ++row) {
      const std::uint64_t id = groups != nullptr ? groups[block.first + row] : block.first_id + row;
      const bool trains = role_of(roles, block.first + row) == kTrains;
      (trains ? folds_[key[id].below(folds_.size())] : untrained_rows_).push_back(block.first + row);
    }
  }
}

CategoryStatistics::Levels CategoryStatistics::levels_of(std::int32_t column, std::int32_t other) const {
  const auto read = [&](std::int32_t index) {
    std::vector<double> codes(data_.rows());
    for (const Block& block : data_.blocks()) {
      if (!block.is_validation)
        block.table->read(index, block.table_row, block.rows, codes.data() + block.first);
    }
    return codes;
  };
  std::vector<double> codes = read(column);
  if (other < 0) {
    const std::int32_t count = data_.level_counts()[column];
    std::ranges::replace_if(codes, [](double code) { return code < 0; }, count);
    return {{codes.begin(), codes.end()}, static_cast<std::size_t>(count), {}};
  }

  const std::vector<double> other_codes = read(other);
  const auto key_of = [&](std::size_t row) {
    return pair_key(category_code(codes[row]), category_code(other_codes[row]));
  };
  std::vector<std::uint32_t> rows;
  std::vector<double> numbers;
  data_.for_each_training_row([&](std::size_t row) {
    if (codes[row] < 0 || other_codes[row] < 0) return;
    rows.push_back(row);
    numbers.push_back(codes[row] * data_.level_counts()[other] + other_codes[row]);
  });
  const std::vector<std::uint32_t> order = sorted_order(numbers);
  std::vector<std::int64_t> keys;
  for (const std::uint32_t at : order) {
    if (keys.empty() || keys.back() != key_of(rows[at])) keys.push_back(key_of(rows[at]));
  }
  if (!data_.communicator().is_alone()) {
    keys = data_.communicator().gather(keys);
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  }
  Levels levels{std::vector<std::uint32_t>(data_.rows(), keys.size()), keys.size(), std::move(keys)};
  std::uint32_t level = 0;
  for (const std::uint32_t at : order) {
    while (levels.keys[level] != key_of(rows[at])) ++level;
    levels.of_row[rows[at]] = level;
  }
  return levels;
}

void CategoryStatistics::count_rows(const Levels& levels, TrainingFeature& counts) const {
  std::vector<std::int64_t> rows(levels.count + 1);
  for (const auto& fold : folds_) {
    for (const std::uint32_t row : fold) ++rows[levels.of_row[row]];
  }
  data_.communicator().all_reduce(rows);
  counts.feature.values.assign(rows.begin(), rows.end() - 1);
  for (const auto& fold : folds_) {
    for (const std::uint32_t row : fold)
      counts.out_of_fold[row] = static_cast<float>(rows[levels.of_row[row]] - 1);
  }
}

void CategoryStatistics::average(const Levels& levels, const std::vector<float>& target,
                                 TrainingFeature& means) const {
  const FixedPoint grid(data_.training_weight(), false);
  const double prior = kPriorRows * data_.training_weight() / static_cast<double>(data_.training_rows());
  // Each level has a sum of weights, then a weighted sum of the target.
  const auto sum_fold = [&](const std::vector<std::uint32_t>& fold) {
    std::vector<std::int64_t> sums(2 * (levels.count + 1));
    for (const std::uint32_t row : fold) {
      std::int64_t* sum = &sums[std::size_t{2} * levels.of_row[row]];
      sum[0] += grid.encode(1, data_.weight(row));
      sum[1] += grid.encode(target[row], data_.weight(row));
    }
    data_.communicator().all_reduce(sums);
    return sums;
  };
  const auto mean = [&](const std::vector<std::int64_t>& sums, std::size_t level) {
    return static_cast<float>(grid.decode(sums[2 * level + 1]) / (grid.decode(sums[2 * level]) + prior));
  };
  std::vector<std::int64_t> total(2 * (levels.count + 1));
  std::vector<std::vector<std::int64_t>> by_fold;
  for (const auto& fold : folds_)
    std::ranges::transform(total, by_fold.emplace_back(sum_fold(fold)), total.begin(), std::plus{});
  for (std::size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<std::int64_t>& rest = by_fold[fold];
    std::ranges::transform(total, rest, rest.begin(), std::minus{});
    for (const std::uint32_t row : folds_[fold]) means.out_of_fold[row] = mean(rest, levels.of_row[row]);
  }
  for (std::size_t level = 0; level < levels.count; ++level)
    means.feature.values.push_back(mean(total, level));
}

std::vector<TrainingFeature> CategoryStatistics::features(std::int32_t column, std::int32_t other) const {
  const Levels levels = levels_of(column, other);
  const Feature lookup = other < 0 ? Feature{FeatureKind::lookup, {column}}
                                   : Feature{FeatureKind::pair_lookup, {column, other}, 0, levels.keys};
  std::vector<TrainingFeature> made(1 + targets_.size(), {lookup, std::vector<float>(data_.rows())});
  count_rows(levels, made[0]);
  for (std::size_t target = 0; target < targets_.size(); ++target)
    average(levels, targets_[target], made[1 + target]);
  for (auto& [feature, out_of_fold] : made) {
    for (const std::uint32_t row : untrained_rows_) {
      if (levels.of_row[row] < levels.count)
        out_of_fold[row] = static_cast<float>(feature.values[levels.of_row[row]]);
    }
    for (const auto& fold : folds_) {
      for (const std::uint32_t row : fold)
        out_of_fold[row] = levels.of_row[row] < levels.count ? out_of_fold[row] : 0;
    }
  }
  return made;
}

}  // namespace boscage

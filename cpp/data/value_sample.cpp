#include "data/value_sample.h"

#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "base/fixed_point.h"
#include "base/random.h"
#include "data/stretches.h"
#include "data/value_counts.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

constexpr std::int64_t kSampleSize = 131072;
// Computed features have few bins, and are binned anew for each stage of boosting.
constexpr std::int64_t kComputedSampleSize = 2048;

struct Census {
  std::int64_t nonzero_rows = 0;  // missing ones included
  std::int64_t nonzero_weight = 0;
  std::int64_t missing_rows = 0;
  std::int64_t weight = 0;
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -std::numeric_limits<double>::infinity();

  Census operator+(const Census& other) const {
    return {nonzero_rows + other.nonzero_rows, nonzero_weight + other.nonzero_weight,
            missing_rows + other.missing_rows, weight + other.weight,
            std::min(lowest, other.lowest),    std::max(highest, other.highest)};
  }

  // One row in 2^halvings is sampled.
  int halvings(std::int64_t sample_size) const {
    const std::int64_t values = std::max<std::int64_t>(nonzero_rows - missing_rows, 1);
    return std::bit_width(static_cast<std::uint64_t>((values - 1) / sample_size));
  }
};

class Sampler {
 public:
  Sampler(const Dataset& data, const std::vector<TrainingFeature>& features,
          std::span<const std::int32_t> chosen)
      : data_(data), features_(features), chosen_(chosen), grid_(data.training_weight(), false) {}

  std::vector<Census> count(const Block& block) const {
    std::vector<Census> found(chosen_.size(), {.weight = weight_of(block)});
    for_each_run(features_, chosen_, block, [&](std::size_t at, const Run& run) {
      const ValueCounts counts = BOSCAGE_KERNEL(count_values)(run.values, run.count);
      std::int64_t weight = counts.nonzero * grid_.encode(1, 1);
      if (data_.is_weighted()) {
        weight = 0;
        for (std::size_t i = 0; i < run.count; ++i)
          weight += run.values[i] != 0 ? weight_of(block, run.row(i)) : 0;
      }
      found[at] =
          found[at] + Census{counts.nonzero, weight, counts.missing, 0, counts.lowest, counts.highest};
    });
    return found;
  }

  std::vector<ValueSample::Chunk> draw(const Block& block, const std::vector<Census>& census) const {
    // For each number of halvings in use, the rows that survive that many.
    std::map<int, std::vector<std::uint32_t>> survivors;
    for (std::size_t at = 0; at < census.size(); ++at) {
      const auto [entry, is_new] = survivors.try_emplace(halvings_of(at, census[at]));
      for (std::uint32_t row = 0; is_new && entry->first > 0 && row < block.rows; ++row) {
        if (std::countl_zero(RandomKey()[block.first_id + row].bits()) >= entry->first)
          entry->second.push_back(row);
      }
    }
    std::vector<ValueSample::Chunk> drawn(chosen_.size());
    const Buffer<double> values(block.rows);
    const Buffer<std::int64_t> weights(block.rows);
    for_each_run(features_, chosen_, block, [&](std::size_t at, const Run& run) {
      std::size_t count = 0;
      const auto take = [&](std::size_t i) {
        values[count] = run.values[i];
        if (data_.is_weighted()) weights[count] = weight_of(block, run.row(i));
        count += static_cast<std::size_t>(std::abs(run.values[i]) > 0);
      };
      const int halvings = halvings_of(at, census[at]);
      const std::vector<std::uint32_t>& rows = survivors.at(halvings);
      if (halvings == 0) {
        for (std::size_t i = 0; i < run.count; ++i) take(i);
      } else if (run.rows != nullptr) {
        for (std::size_t i = 0; i < run.count; ++i) {
          if (std::ranges::binary_search(rows, run.row(i))) take(i);
        }
      } else {
        for (auto row = std::ranges::lower_bound(rows, run.first);
             row != rows.end() && *row < run.first + run.count; ++row)
          take(*row - run.first);
      }
      auto& [kept_values, kept_weights] = drawn[at];
      if (run.first == 0)
        kept_values.reserve(
            std::min<std::size_t>(halvings == 0 ? block.rows : rows.size(), census[at].nonzero_rows));
      kept_values.insert(kept_values.end(), values.data(), values.data() + count);
      if (data_.is_weighted())
        kept_weights.insert(kept_weights.end(), weights.data(), weights.data() + count);
    });
    return drawn;
  }

  ValueSample assemble(std::size_t at, std::vector<ValueSample::Chunk> chunks, const Census& census) const {
    if (Communicator& communicator = data_.communicator(); !communicator.is_alone()) {
      ValueSample::Chunk own;
      for (const auto& [values, weights] : chunks) {
        own.values.insert(own.values.end(), values.begin(), values.end());
        own.weights.insert(own.weights.end(), weights.begin(), weights.end());
      }
      chunks = {{communicator.gather(own.values), communicator.gather(own.weights)}};
    }
    const auto rows = static_cast<std::int64_t>(data_.training_rows());
    if (census.nonzero_rows < rows)
      chunks.push_back({{0}, {(census.weight - census.nonzero_weight) >> halvings_of(at, census)}});
    if (census.lowest <= census.highest) chunks.push_back({{census.lowest, census.highest}, {1, 1}});
    return {std::move(chunks),
            grid_.encode(1, 1),
            census.lowest,
            census.highest,
            static_cast<double>(census.nonzero_rows) / static_cast<double>(rows),
            census.missing_rows > 0};
  }

 private:
  int halvings_of(std::size_t at, const Census& census) const {
    const bool is_computed = features_[chosen_[at]].feature.type().combines_numbers();
    return census.halvings(is_computed ? kComputedSampleSize : kSampleSize);
  }

  std::int64_t weight_of(const Block& block, std::size_t row) const {
    return grid_.encode(1, data_.weight(block.first + row));
  }

  std::int64_t weight_of(const Block& block) const {
    if (!data_.is_weighted()) return static_cast<std::int64_t>(block.rows) * grid_.encode(1, 1);
    std::int64_t sum = 0;
    for (std::size_t row = 0; row < block.rows; ++row) sum += weight_of(block, row);
    return sum;
  }

  const Dataset& data_;
  const std::vector<TrainingFeature>& features_;
  std::span<const std::int32_t> chosen_;
  FixedPoint grid_;
};

void sample_wave(Team& team, const Dataset& data, std::span<const Stretch> blocks,
                 const std::vector<TrainingFeature>& features, std::span<const std::int32_t> chosen,
                 const SampleUser& use) {
  const Sampler sampler(data, features, chosen);
  Communicator& communicator = data.communicator();
  std::vector<std::vector<Census>> counted(blocks.size());
  team.for_each(blocks.size(),
                [&](std::size_t block, int) { counted[block] = sampler.count(blocks[block]); });
  std::vector<Census> census(chosen.size());
  for (const auto& block : counted) std::ranges::transform(census, block, census.begin(), std::plus{});
  communicator.merge(census, std::plus{});

  std::vector<std::vector<ValueSample::Chunk>> drawn(blocks.size());
  team.for_each(blocks.size(),
                [&](std::size_t block, int) { drawn[block] = sampler.draw(blocks[block], census); });
  for_each_exchanging(team, communicator, chosen.size(), [&](std::size_t at, int) {
    std::vector<ValueSample::Chunk> chunks;
    chunks.reserve(drawn.size() + 2);
    for (auto& block : drawn) chunks.push_back(std::move(block[at]));
    use(chosen[at], sampler.assemble(at, std::move(chunks), census[at]));
  });
}

}  // namespace

void sample_values(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                   const SampleUser& use) {
  // A few features at a time, which bounds the memory that samples take. The threads share each wave, unless
  // there are enough for each to take its own.
  constexpr std::size_t kWave = 16;
  const bool is_alone = data.communicator().is_alone();
  const bool are_many = is_alone && features.size() >= 8 * kWave * team.size();
  const std::size_t width = are_many ? kWave : is_alone ? std::max<std::size_t>(kWave, team.size()) : 64;
  std::vector<Stretch> blocks = join_blocks(data, are_many ? 1 : team.size());
  std::erase_if(blocks, [](const Block& block) { return block.is_validation; });
  Team one;
  (are_many ? team : one).for_each(divide_up(features.size(), width), [&](std::size_t wave, int) {
    std::vector<std::int32_t> chosen(std::min(width, features.size() - wave * width));
    std::iota(chosen.begin(), chosen.end(), wave * width);
    sample_wave(are_many ? one : team, data, blocks, features, chosen, use);
  });
}

}  // namespace boscage

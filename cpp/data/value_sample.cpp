#include "data/value_sample.h"

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/fixed_point.h"
#include "base/random.h"
#include "data/value_counts.h"

namespace boscage {
namespace {

constexpr std::int64_t kSampleSize = 131072;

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
  int halvings() const {
    const std::int64_t values = std::max<std::int64_t>(nonzero_rows - missing_rows, 1);
    return std::bit_width(static_cast<std::uint64_t>((values - 1) / kSampleSize));
  }
};

struct Drawn {
  double value;
  std::int64_t weight;
};

class Sampler {
 public:
  Sampler(const Dataset& data, const std::vector<TrainingFeature>& features,
          std::span<const std::int32_t> chosen)
      : data_(data), features_(features), chosen_(chosen), grid_(data.training_weight(), true) {}

  std::vector<Census> count(const Block& block) const {
    std::vector<Census> found(chosen_.size(), {.weight = weight_of(block)});
    for_each_run(features_, chosen_, block, [&](std::size_t at, const Run& run) {
      const ValueCounts counts = BOSCAGE_KERNEL(count_values)(run.values, run.count);
      std::int64_t weight = counts.nonzero * grid_.encode(1, 1);
      if (data_.weights() != nullptr) {
        weight = 0;
        for (std::size_t i = 0; i < run.count; ++i)
          weight += run.values[i] != 0 ? weight_of(block, run.row(i)) : 0;
      }
      found[at] =
          found[at] + Census{counts.nonzero, weight, counts.missing, 0, counts.lowest, counts.highest};
    });
    return found;
  }

  std::vector<std::vector<Drawn>> draw(const Block& block, const std::vector<Census>& census) const {
    const bool takes_all = std::ranges::all_of(census, [](const Census& c) { return c.halvings() == 0; });
    // A row is in every sample of up to this many halvings.
    std::vector<std::uint8_t> survives(takes_all ? 0 : block.rows);
    for (std::size_t row = 0; row < survives.size(); ++row) {
      survives[row] = std::countl_zero(RandomKey()[block.first_id + row].bits());
    }
    std::vector<std::vector<Drawn>> drawn(chosen_.size());
    const Buffer<std::uint32_t> kept(block.rows);
    for_each_run(features_, chosen_, block, [&](std::size_t at, const Run& run) {
      const int halvings = census[at].halvings();
      std::size_t count = 0;
      for (std::uint32_t i = 0; i < run.count; ++i) {
        kept[count] = i;
        count += halvings == 0 || survives[run.row(i)] >= halvings ? 1 : 0;
      }
      for (const std::uint32_t i : std::span(kept.data(), count)) {
        if (std::abs(run.values[i]) > 0) drawn[at].push_back({run.values[i], weight_of(block, run.row(i))});
      }
    });
    return drawn;
  }

 private:
  std::int64_t weight_of(const Block& block, std::size_t row) const {
    return grid_.encode(1, data_.weight(block.first + row));
  }

  std::int64_t weight_of(const Block& block) const {
    if (data_.weights() == nullptr) return static_cast<std::int64_t>(block.rows) * grid_.encode(1, 1);
    std::int64_t sum = 0;
    for (std::size_t row = 0; row < block.rows; ++row) sum += weight_of(block, row);
    return sum;
  }

  const Dataset& data_;
  const std::vector<TrainingFeature>& features_;
  std::span<const std::int32_t> chosen_;
  FixedPoint grid_;
};

ValueSample assemble(const std::vector<Drawn>& drawn, const Census& census, std::size_t rows) {
  ValueSample sample;
  sample.values.reserve(drawn.size() + 3);
  sample.weights.reserve(drawn.size() + 3);
  const auto add = [&](double value, std::int64_t weight) {
    sample.values.push_back(value);
    sample.weights.push_back(weight);
  };
  for (const auto& [value, weight] : drawn) add(value, weight);
  if (static_cast<std::size_t>(census.nonzero_rows) < rows) {
    add(0, (census.weight - census.nonzero_weight) >> census.halvings());
  }
  if (census.lowest <= census.highest) {
    add(census.lowest, 1);
    add(census.highest, 1);
  }
  sample.nonzero_share = static_cast<double>(census.nonzero_rows) / static_cast<double>(rows);
  sample.has_missing = census.missing_rows > 0;
  return sample;
}

}  // namespace

void sample_values(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                   std::span<const std::int32_t> chosen,
                   const std::function<void(std::int32_t, const ValueSample&)>& use) {
  const Sampler sampler(data, features, chosen);
  Communicator& communicator = data.communicator();
  std::vector<Block> blocks = data.blocks();
  std::erase_if(blocks, [](const Block& block) { return block.is_validation; });

  std::vector<std::vector<Census>> counted(blocks.size());
  team.for_each(blocks.size(),
                [&](std::size_t block, int) { counted[block] = sampler.count(blocks[block]); });
  std::vector<Census> census(chosen.size());
  for (const auto& block : counted) std::ranges::transform(census, block, census.begin(), std::plus{});
  communicator.merge(census, std::plus{});

  std::vector<std::vector<std::vector<Drawn>>> drawn(blocks.size());
  team.for_each(blocks.size(),
                [&](std::size_t block, int) { drawn[block] = sampler.draw(blocks[block], census); });
  for_each_exchanging(team, communicator, chosen.size(), [&](std::size_t at, int) {
    std::vector<Drawn> all;
    for (auto& block : drawn) all.insert(all.end(), block[at].begin(), block[at].end());
    use(chosen[at], assemble(communicator.gather(std::move(all)), census[at], data.training_rows()));
  });
}

}  // namespace boscage

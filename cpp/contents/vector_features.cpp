// For vectors: a ridge score for each response, the principal components, and the most telling coordinates.
#include <limits>

#include "base/contents.h"
#include "base/fixed_point.h"
#include "base/random.h"
#include "contents/scores.h"

namespace boscage {
namespace {

constexpr int kMostSteps = 40;
constexpr std::size_t kCoordinates = 32;
constexpr std::size_t kComponents = 16;
constexpr int kPowerSteps = 5;

// The training rows whose vectors are finite, as standardised 16-bit numbers.
class VectorDesign : public Design {
 public:
  VectorDesign(const ContentTargets& targets, std::int32_t column)
      : Design(targets.data.communicator()),
        width_(targets.data.blocks()[0].table->contents_of(column)->vectors.width),
        items_(targets.data.rows(), kNoItem) {
    Communicator& communicator = targets.data.communicator();
    std::vector<double> bounds(2 * width_,
                               -std::numeric_limits<double>::max());  // highest, then minus lowest
    for_each_vector(targets, column, [&](std::size_t row, std::span<const double> vector) {
      items_[row] = static_cast<std::int32_t>(item_scales_.size());
      item_scales_.push_back(1);
      for (std::size_t at = 0; at < width_; ++at) {
        bounds[at] = std::max(bounds[at], vector[at]);
        bounds[width_ + at] = std::max(bounds[width_ + at], -vector[at]);
      }
    });
    communicator.merge(bounds, std::ranges::max);
    for (std::size_t at = 0; at < width_; ++at) {
      const double half_range = bounds[at] / 2 + bounds[width_ + at] / 2;
      centres_.push_back(bounds[at] / 2 - bounds[width_ + at] / 2);
      factors_.push_back(half_range > 1e-290 ? 16000 / half_range : 0);
    }
    std::vector<std::int64_t> moments(2 * width_ + 1);
    entries_.resize(items() * width_);
    for_each_vector(targets, column, [&](std::size_t row, std::span<const double> vector) {
      for (std::size_t at = 0; at < width_; ++at) {
        const auto entry = static_cast<std::int32_t>(round_small((vector[at] - centres_[at]) * factors_[at]));
        entries_[items_[row] * width_ + at] = static_cast<std::int16_t>(entry);
        moments[at] += entry;
        moments[width_ + at] += std::int64_t{entry} * entry;
      }
      ++moments.back();
    });
    communicator.all_reduce(moments);
    standardise(moments);
  }

  const RowItems& row_items() const { return items_; }

  // The projection of raw vectors that gives the scores of one lane.
  Feature projection(std::span<const Lanes> weights, std::size_t lane, std::int32_t column) const {
    Feature feature{FeatureKind::projection, {column}};
    for (std::size_t at = 0; at < width_; ++at) {
      feature.values.push_back(weights[at][lane] * term_scales_[at] * factors_[at]);
      feature.fallback -= feature.values.back() * centres_[at];
    }
    return feature;
  }

 private:
  template <class Visit>
  void for_each_vector(const ContentTargets& targets, std::int32_t column, const Visit& visit) const {
    std::vector<double> vector(width_);
    for (const Block& block : targets.data.blocks()) {
      for (std::size_t at = 0; at < block.rows; ++at) {
        if (targets.folds[block.first + at] >= kRidgeFolds) continue;
        block.table->contents_of(column)->vectors.values.read((block.table_row + at) * width_, width_,
                                                              vector.data());
        if (std::ranges::all_of(vector, [](double value) { return std::isfinite(value); }))
          visit(block.first + at, vector);
      }
    }
  }

  void standardise(std::span<const std::int64_t> moments) {
    const auto rows = static_cast<double>(std::max<std::int64_t>(moments.back(), 1));
    std::vector<std::int16_t> means;
    for (std::size_t at = 0; at < width_; ++at) {
      const double mean = static_cast<double>(moments[at]) / rows;
      const double variance = static_cast<double>(moments[width_ + at]) / rows - mean * mean;
      term_scales_.push_back(
          static_cast<float>(variance > 0 ? 1 / std::sqrt(variance * static_cast<double>(width_)) : 0));
      means.push_back(static_cast<std::int16_t>(round_small(mean)));
      centres_[at] += factors_[at] > 0 ? means[at] / factors_[at] : 0;
    }
    for (std::size_t start = 0; start < entries_.size(); start += width_) {
      for (std::size_t at = 0; at < width_; ++at)
        entries_[start + at] = static_cast<std::int16_t>(entries_[start + at] - means[at]);
    }
  }

  void multiply_whole(std::size_t first, std::size_t last, const Lanes* weights,
                      Lanes* scores) const override {
    for (std::size_t item = first; item < last; ++item) {
      LaneSum sum;
      for (std::size_t at = 0; at < width_; ++at) sum.add(weights[at], entries_[item * width_ + at]);
      scores[item] = sum.lanes();
    }
  }

  // Sums stay under 2^46, so doubles hold them exactly.
  void transpose_whole(std::size_t first, std::size_t last, const WholeLanes* values,
                       std::int64_t* sums) const override {
    std::vector<double> by_lanes(kLanes * width_);
    std::vector<double> entries(width_);
    for (std::size_t item = first; item < last; ++item) {
      std::copy_n(&entries_[item * width_], width_, entries.data());
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const double value = values[item][lane];
        for (std::size_t at = 0; at < width_; ++at) by_lanes[lane * width_ + at] += value * entries[at];
      }
    }
    for (std::size_t at = 0; at < kLanes * width_; ++at)
      sums[at] = static_cast<std::int64_t>(by_lanes[at % kLanes * width_ + at / kLanes]);
  }

  std::size_t width_;
  RowItems items_;
  std::vector<double> centres_, factors_;  // an entry is (number - centre) * factor
  std::vector<std::int16_t> entries_;
};

// Makes each lane of the last block a unit vector at right angles to all before it, by Gram-Schmidt.
void orthonormalise(std::span<std::vector<Lanes>> blocks) {
  std::vector<Lanes>& last = blocks.back();
  for (std::size_t lane = 0; lane < kLanes; ++lane) {
    const std::size_t own = (blocks.size() - 1) * kLanes + lane;
    for (std::size_t other = 0; other <= own; ++other) {
      const std::vector<Lanes>& block = blocks[other / kLanes];
      double product = 0;
      for (std::size_t at = 0; at < last.size(); ++at)
        product += static_cast<double>(last[at][lane]) * block[at][other % kLanes];
      const double part = other < own ? product : product > 0 ? 1 - 1 / std::sqrt(product) : 0;
      for (std::size_t at = 0; at < last.size(); ++at)
        last[at][lane] = static_cast<float>(last[at][lane] - part * block[at][other % kLanes]);
    }
  }
}

// By subspace iteration, a block of lanes at a time.
std::vector<std::vector<Lanes>> principal_components(Team& team, const Design& design) {
  std::vector<std::vector<Lanes>> blocks;
  std::vector<Lanes> scores(design.items());
  while ((blocks.size() + 1) * kLanes <= std::min(kComponents, design.terms() / 2)) {
    const RandomKey key(blocks.size());
    std::vector<Lanes>& block = blocks.emplace_back();
    for (std::size_t at = 0; at < design.terms(); ++at)
      block.push_back(by_lane([&](std::size_t lane) { return key[at][lane].uniform() - 0.5; }));
    for (int step = 0; step < kPowerSteps; ++step) {
      design.multiply(team, block, scores);
      block = design.transpose(team, scores);
      orthonormalise(blocks);
    }
  }
  return blocks;
}

}  // namespace

std::vector<TrainingFeature> vector_features(Team& team, const ContentTargets& targets, std::int32_t column) {
  const VectorDesign design(targets, column);
  const RowItems& items = design.row_items();
  std::vector<TrainingFeature> features;
  std::vector<double> merits(design.terms(), std::numeric_limits<double>::min());
  for (const std::span<const Gradient> response : targets.responses) {
    FoldSums sums = sum_by_fold(targets, response, items, design.items(), false);
    centre(team, design, sums);
    const std::vector<Lanes> weights = fit_ridge(team, design, sums, kMostSteps);
    features.push_back(
        cross_fitted(team, targets, design, items, weights, design.projection(weights, kWholeLane, column)));
    for (std::size_t at = 0; at < merits.size(); ++at)
      merits[at] += weights[at][kWholeLane] * weights[at][kWholeLane];
  }
  for (const std::vector<Lanes>& block : principal_components(team, design)) {
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      features.push_back({design.projection(block, lane, column)});
  }
  for (const std::int64_t place : best_places(merits, kCoordinates))
    features.push_back({{.kind = FeatureKind::coordinate, .columns = {column}, .keys = {place}}});
  return features;
}

}  // namespace boscage

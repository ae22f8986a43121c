// For bags of tokens: a ridge score on TF-IDF for each response, the length, and the most telling tokens.
#include <map>
#include <numeric>
#include <set>

#include "base/contents.h"
#include "base/random.h"
#include "contents/scores.h"

namespace boscage {
namespace {

constexpr int kMostSteps = 25;
constexpr int kTrialSteps = 2;
constexpr std::size_t kTellingTokens = 32;
constexpr std::size_t kCommonTokens = 64;
// The rarity of a token that all texts hold, in bits.
constexpr double kLeastRarity = 1.44;
// Of the mean token's share in the variance of a score.
constexpr double kLeastShare = 0.02;

// A logarithm to base 2 that is straight between powers of two, and so the same on every machine.
double rough_log2(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return exponent + 2 * fraction - 2;
}

// All workers have all the bags, so nothing is exchanged.
class BagDesign : public Design {
 public:
  BagDesign(Team& team, const Bags& bags, const FoldSums& sums, Communicator& alone)
      : Design(alone), bags_(bags) {
    term_scales_.resize(bags.vocabulary);
    std::vector<WholeLanes> marks(bags.size());
    double texts = 0;
    double length = 0;
    for (std::size_t bag = 0; bag < bags.size(); ++bag) {
      item_scales_.push_back(static_cast<float>(1 / std::sqrt(std::max(bags.lengths[bag], 1))));
      if (sums.weights[bag] == Lanes{}) continue;
      marks[bag] = {1, static_cast<std::int32_t>(bags.hashes[bag] >> 54)};
      texts += 1;
      length += bags.lengths[bag];
    }
    const std::vector<std::int64_t> counts = transpose_exactly(team, marks);
    double square = 0;
    for (std::size_t token = 0; token < terms(); ++token) {
      holders_.push_back({counts[token * kLanes], counts[token * kLanes + 1]});
      const auto holders = static_cast<double>(holders_.back()[0]);
      const double rarity = kLeastRarity + rough_log2((1 + texts) / (1 + holders));
      term_scales_[token] = static_cast<float>(rarity);
      square += holders * rarity * rarity;
    }
    for (float& scale : term_scales_)
      scale *= static_cast<float>(square > 0 ? std::sqrt(length / square) : 0);
  }

  // How many training texts hold a token, and a checksum of which.
  const std::array<std::int64_t, 2>& holders(std::size_t token) const { return holders_[token]; }

 private:
  void multiply_whole(std::size_t first, std::size_t last, const Lanes* weights,
                      Lanes* scores) const override {
    for (std::size_t bag = first; bag < last; ++bag) {
      LaneSum sum;
      for (const std::int32_t token : bags_[bag]) sum.add(weights[token]);
      scores[bag] = sum.lanes();
    }
  }

  void transpose_whole(std::size_t first, std::size_t last, const WholeLanes* values,
                       std::int64_t* sums) const override {
    std::vector<std::array<std::uint32_t, kLanes>> narrow(terms());
    for (std::size_t bag = first; bag < last; ++bag) {
      const WholeLanes value = values[bag];
      if (value == WholeLanes{}) continue;
      for (const std::int32_t token : bags_[bag]) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) narrow[token][lane] += value[lane];
      }
    }
    for (std::size_t at = 0; at < terms() * kLanes; ++at)
      sums[at] = static_cast<std::int32_t>(narrow[at / kLanes][at % kLanes]);
  }

  const Bags& bags_;
  std::vector<std::array<std::int64_t, 2>> holders_;
};

// Each text as one observation in one fold. What it shares with its own repeats is its level's business.
FoldSums by_text(const Bags& bags, const FoldSums& sums) {
  FoldSums whole{std::vector<Lanes>(bags.size()), std::vector<Lanes>(bags.size())};
  for (std::size_t bag = 0; bag < bags.size(); ++bag) {
    const float weight = std::accumulate(sums.weights[bag].begin(), sums.weights[bag].end(), 0.0F);
    const float target = std::accumulate(sums.targets[bag].begin(), sums.targets[bag].end(), 0.0F);
    const std::size_t fold = RandomKey(bags.hashes[bag]).below(kRidgeFolds);
    whole.weights[bag][fold] = 2 * weight / (1 + weight);
    whole.targets[bag][fold] = 2 * target / (1 + weight);
  }
  return whole;
}

bool generalises(Team& team, const Bags& bags, const BagDesign& design, const FoldSums& sums,
                 std::size_t tries) {
  FoldSums whole = by_text(bags, sums);
  centre(team, design, whole);
  // Noise passes about once in a thousand columns, however many responses try.
  const double needed = std::sqrt(1.4 * rough_log2(100.0 * static_cast<double>(tries)));
  return agreement(team, design, whole, fit_ridge(team, design, whole, kTrialSteps)) > needed;
}

// The lane that leaves nothing out, without the many tokens that together hardly move a score.
std::vector<double> kept_weights(const BagDesign& design, std::span<const Lanes> weights,
                                 std::span<double> merits) {
  std::vector<double> values(design.terms());
  std::vector<double> shares(design.terms());
  for (std::size_t token = 0; token < values.size(); ++token) {
    values[token] = weights[token][kWholeLane] * design.term_scales()[token];
    shares[token] = values[token] * values[token] * static_cast<double>(design.holders(token)[0]);
    merits[token] += shares[token];
  }
  const double least =
      kLeastShare * std::accumulate(shares.begin(), shares.end(), 0.0) / static_cast<double>(shares.size());
  for (std::size_t token = 0; token < values.size(); ++token) {
    if (shares[token] <= least) values[token] = 0;
  }
  return values;
}

// Of tokens that the same texts hold, such as a word and its grams, only one.
std::set<std::int64_t> flagged_tokens(const BagDesign& design, std::span<const double> merits,
                                      bool is_declared) {
  std::vector<double> pooled(merits.size());
  std::vector<double> commonness(merits.size());
  std::map<std::array<std::int64_t, 2>, std::size_t> first_with;
  for (const std::int64_t token : best_places(merits, 32 * kCommonTokens)) {
    const std::size_t first = first_with.try_emplace(design.holders(token), token).first->second;
    pooled[first] += merits[token];
    commonness[first] = static_cast<double>(design.holders(token)[0]);
  }
  std::set<std::int64_t> tokens;
  for (const std::int64_t token : best_places(pooled, kTellingTokens)) tokens.insert(token);
  // These may matter only together, which no linear score shows.
  for (const std::int64_t token : best_places(commonness, is_declared ? kCommonTokens : 0))
    tokens.insert(token);
  return tokens;
}

}  // namespace

std::vector<TrainingFeature> token_features(Team& team, const ContentTargets& targets, std::int32_t column) {
  const Dataset& data = targets.data;
  const Bags& bags = data.blocks()[0].table->contents_of(column)->bags;
  if (bags.vocabulary == 0) return {};
  RowItems items(data.rows(), kNoItem);
  for (const Block& block : data.blocks()) {
    for (std::size_t at = 0; at < block.rows; ++at) {
      if (targets.folds[block.first + at] < kRidgeFolds)
        items[block.first + at] = bags.of_row[block.table_row + at];
    }
  }
  const auto sums_of = [&](std::span<const Gradient> response) {
    return sum_by_fold(targets, response, items, bags.size(), true);
  };
  Communicator alone;
  const BagDesign design(team, bags, sums_of(targets.responses[0]), alone);
  const auto is_telling = [&](std::span<const Gradient> response) {
    return generalises(team, bags, design, sums_of(response), targets.responses.size());
  };
  if (!bags.is_declared && std::ranges::none_of(targets.responses, is_telling)) return {};

  std::vector<TrainingFeature> features{{{FeatureKind::text_length, {column}}}};
  std::vector<double> merits(design.terms());
  for (const std::span<const Gradient> response : targets.responses) {
    FoldSums sums = sums_of(response);
    centre(team, design, sums);
    const std::vector<Lanes> weights = fit_ridge(team, design, sums, kMostSteps);
    Feature score{.kind = FeatureKind::token_score,
                  .columns = {column},
                  .values = kept_weights(design, weights, merits)};
    features.push_back(cross_fitted(team, targets, design, items, weights, std::move(score)));
  }
  for (const std::int64_t token : flagged_tokens(design, merits, bags.is_declared))
    features.push_back({{.kind = FeatureKind::has_token, .columns = {column}, .keys = {token}}});
  return features;
}

}  // namespace boscage

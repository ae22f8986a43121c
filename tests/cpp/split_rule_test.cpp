#include "tree/split_rule.h"

#include <algorithm>
#include <numeric>

#include "check.h"

using namespace boscage;

namespace {

constexpr Quantizer kGrid;  // of whole numbers
constexpr int kTrials = 300;

// One feature's bins in one node. Some have no rows.
struct Bins {
  Bins(RandomKey key, std::size_t count, bool has_missing) : each(count), running(count) {
    for (std::size_t bin = has_missing ? 0 : 1; bin < count; ++bin) {
      const std::int64_t rows = key[bin][0].below(8);
      const std::int64_t gradient = key[bin][1].below(201);
      each[bin] = {rows * (gradient - 100), (rows * (1 + key[bin][2].below(3)) << kGrid.row_bits) + rows};
    }
    std::partial_sum(each.begin(), each.end(), running.begin());
  }

  GradientSum total() const { return running.back(); }
  Candidates candidates() const { return {running.data(), running.size()}; }
  Search search() const { return {0, total(), {}, RandomKey(0), {}, {}}; }

  GradientSum left_of(const Split& split) const {
    GradientSum left{};
    for (std::uint32_t bin = 0; bin < each.size(); ++bin)
      left += split.sends_left(bin) ? each[bin] : GradientSum{};
    return left;
  }

  std::vector<GradientSum> each;
  std::vector<GradientSum> running;
};

// The textbook gain; 0 for a split that the settings forbid.
double gain_of(const Bins& bins, const Split& split, const TreeSettings& settings) {
  const auto shrunk = [&](GradientSum sum) {
    const auto gradient = static_cast<double>(sum.gradient);
    return gradient - std::clamp(gradient, -settings.l1_regularization, settings.l1_regularization);
  };
  const auto step = [&](GradientSum sum) {
    return -shrunk(sum) / (static_cast<double>(kGrid.hessian(sum)) + settings.l2_regularization);
  };
  const auto worth = [&](GradientSum sum) { return -shrunk(sum) * step(sum); };
  const GradientSum left = bins.left_of(split);
  const GradientSum right = bins.total() - left;
  if (std::min(kGrid.rows(left), kGrid.rows(right)) < settings.min_samples_leaf) return 0;
  if (!settings.monotonic_cst.empty() && settings.monotonic_cst[0] * (step(right) - step(left)) < 0) return 0;
  return worth(left) + worth(right) - worth(bins.total());
}

// Missing values alone on the left are not tried, since they mirror those alone on the right.
template <class Gain>
double best_threshold_gain(std::size_t bins, const Gain& gain) {
  double best = 0;
  for (std::uint32_t bin = 1; bin < bins; ++bin) {
    for (const bool missing_left : {false, true})
      best = std::max(best, gain({.missing_left = missing_left, .last_left = bin}));
  }
  return best;
}

SplitRule rule_for(const TreeSettings& settings, const std::vector<Feature>& features) {
  return {settings, features, kGrid, 1, 1, 100, false};
}

Split best_split(const SplitRule& rule, const Bins& bins) {
  SplitScratch scratch;
  Split best;
  rule.consider(bins.search(), 0, bins.candidates(), scratch, best);
  return best;
}

}  // namespace

TEST(the_best_threshold_is_found) {
  const std::vector<Feature> features{{.columns = {0}}};
  check::for_each_isa([&] {
    for (int trial = 0; trial < kTrials; ++trial) {
      const RandomKey key = RandomKey(1)[trial];
      TreeSettings settings{.min_samples_leaf = 1 + key[0].below(15),
                            .l1_regularization = 150.0 * key[1].below(2),
                            .l2_regularization = 9.0 * key[2].below(3)};
      const bool has_missing = trial % 3 == 0;
      if (trial % 3 == 1) settings.monotonic_cst = {static_cast<std::int8_t>(trial % 2 * 2 - 1)};
      const Bins bins(key[3], 2 + key[4].below(60), has_missing);
      const double expected = best_threshold_gain(
          bins.each.size(), [&](const Split& split) { return gain_of(bins, split, settings); });
      const Split best = best_split(rule_for(settings, features), bins);
      CHECK_NEAR(best.gain, expected, 1e-6);
      if (best.feature < 0) continue;
      CHECK_NEAR(gain_of(bins, best, settings), expected, 1e-6);
      CHECK(best.left.gradient == bins.left_of(best).gradient &&
            best.left.packed == bins.left_of(best).packed);
    }
  });
}

TEST(the_best_set_of_three_equally_large_levels_is_found) {
  std::vector<Feature> features{{.columns = {0}}};
  features[0].kind = FeatureKind::category;
  const TreeSettings settings;
  for (int trial = 0; trial < kTrials; ++trial) {
    Bins bins(RandomKey(2)[trial], 4, false);
    for (std::size_t bin = 1; bin < 4; ++bin) bins.each[bin].packed = (9 << kGrid.row_bits) + 9;
    std::partial_sum(bins.each.begin(), bins.each.end(), bins.running.begin());
    double expected = 0;
    for (std::uint32_t set = 0; set < 8; ++set)
      expected = std::max(expected, gain_of(bins, {.left_set = {set}, .is_category = true}, settings));
    CHECK_NEAR(gain_of(bins, best_split(rule_for(settings, features), bins), settings), expected, 1e-6);
  }
}

TEST(a_shared_split_has_the_highest_total_gain) {
  const std::vector<Feature> features{{.columns = {0}}};
  const TreeSettings settings{.min_samples_leaf = 4, .l2_regularization = 3};
  for (int trial = 0; trial < kTrials; ++trial) {
    const Bins nodes[] = {{RandomKey(3)[trial], 20, false}, {RandomKey(4)[trial], 20, false}};
    const Search level[] = {nodes[0].search(), nodes[1].search()};
    const Candidates candidates[] = {nodes[0].candidates(), nodes[1].candidates()};
    SplitScratch scratch;
    Split best;
    rule_for(settings, features).consider_shared(level, 0, candidates, scratch, best);
    const auto gain = [&](const Split& split) {
      return gain_of(nodes[0], split, settings) + gain_of(nodes[1], split, settings);
    };
    CHECK_NEAR(gain(best), best_threshold_gain(20, gain), 1e-6);
  }
}

TEST(vectors_weigh_bins_and_sides_as_plain_loops_do) {
  const auto worth = [](GradientSum sum, double l2) {
    const auto gradient = static_cast<double>(sum.gradient);
    return gradient * gradient / (static_cast<double>(kGrid.hessian(sum)) + l2);
  };
  for (std::size_t count = 3; count < 60; ++count) {
    const Bins bins(RandomKey(6)[count], count, false);
    const std::size_t zero_bin = 1 + RandomKey(count).below(count - 1);
    BinsApart apart{};
    double highest = 0;
    for (std::size_t at = 0; at < count; ++at) {
      apart.worth += worth(bins.each[at], kEmptyHessian);
      apart.filled += bins.each[at].packed != 0 ? 1 : 0;
      highest = std::max(highest,
                         worth(at < zero_bin ? bins.running[at] : bins.running.back() - bins.running[at], 2));
    }
    check::for_each_isa([&] {
      const BinsApart found = BOSCAGE_KERNEL(weigh_bins)(bins.running.data(), count, kGrid.row_bits);
      CHECK(found.worth == apart.worth && found.filled == apart.filled);
      CHECK(BOSCAGE_KERNEL(best_side)(bins.running.data(), count, zero_bin, 2, kGrid.row_bits) == highest);
    });
  }
}

TEST(a_gain_bound_never_rules_out_a_winner) {
  const std::vector<Feature> features{{.columns = {0}}};
  int ruled_out = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomKey key = RandomKey(5)[trial];
    const TreeSettings settings{.l2_regularization = 5.0 * key[0].below(2)};
    const SplitRule rule = rule_for(settings, features);
    const std::size_t zero_bin = 1 + key[1].below(9);
    Bins bins(key[2], 10, false);
    bins.each[zero_bin] = {};
    std::vector<GradientSum> entries(10);
    std::partial_sum(bins.each.begin(), bins.each.end(), entries.begin());
    bins.each[zero_bin] = {key[3].below(2000), (std::int64_t{500} << kGrid.row_bits) + 300};
    std::partial_sum(bins.each.begin(), bins.each.end(), bins.running.begin());
    const GainBound bound = rule.gain_bound({entries.data(), entries.size()}, zero_bin);
    const double gain = best_split(rule, bins).gain;
    CHECK(gain == 0 || !rule.cutoff(bins.search(), {.gain = 0.999 * gain}).rules_out(bound));
    ruled_out += rule.cutoff(bins.search(), {.gain = 4 * gain}).rules_out(bound) ? 1 : 0;
  }
  CHECK(ruled_out > kTrials / 2);
}

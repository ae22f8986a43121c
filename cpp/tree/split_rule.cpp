#include "tree/split_rule.h"

#include <algorithm>
#include <cmath>

namespace boscage {
namespace {

// A category's mean gradient is shrunk as if by this many rows of the node's mean, before levels are sorted.
constexpr double kCategoryPriorRows = 30;

// Choosing among many sets of levels fits noise, so those splits are scored with a further L2 penalty:
// this share of the rows, up to this many.
constexpr double kSetPenaltyShare = 0.01;
constexpr double kMostSetPenaltyRows = 400;
constexpr std::size_t kLeastPenalisedLevels = 4;

// Covers the rounding between a score and the gain that it bounds.
constexpr double kSlack = 1 + 1e-9;

}  // namespace

SplitRule::SplitRule(const TreeSettings& settings, const std::vector<Feature>& features,
                     const Quantizer& quantizer, double gradient_unit, double row_hessian, double weight,
                     bool is_weighted, double dispersion)
    : settings_(settings),
      features_(features),
      quantizer_(quantizer),
      gradient_unit_(gradient_unit / quantizer.gradient_scale),
      value_unit_(gradient_unit_ * quantizer.hessian_scale),
      l1_(settings.l1_regularization > 0 ? settings.l1_regularization / gradient_unit_ : 0),
      l2_(std::min(std::round(settings.l2_regularization * quantizer.hessian_scale), 1e80)),
      category_prior_(kCategoryPriorRows * row_hessian * quantizer.hessian_scale),
      set_penalty_(std::round(
          static_cast<float>(std::min(kSetPenaltyShare * weight, kMostSetPenaltyRows) * row_hessian) *
          quantizer.hessian_scale)),
      chance_gain_(dispersion * quantizer.gradient_scale * quantizer.gradient_scale /
                   quantizer.hessian_scale),
      min_leaf_rows_(settings.min_samples_leaf),
      is_weighted_(is_weighted) {
  if (!is_weighted)
    min_leaf_rows_ = std::max(min_leaf_rows_, static_cast<std::int64_t>(std::ceil(settings.min_leaf_weight)));
}

int SplitRule::direction(std::int32_t feature) const {
  return settings_.monotonic_cst.empty() ? 0 : settings_.monotonic_cst[features_[feature].columns[0]];
}

double SplitRule::value(GradientSum sum, Bounds bounds) const {
  const auto gradient = static_cast<double>(sum.gradient);
  const double shrunk = std::max(std::abs(gradient) - l1_, 0.0);
  const double step =
      shrunk == 0 ? 0
                  : -std::copysign(shrunk, gradient) / (static_cast<double>(quantizer_.hessian(sum)) + l2_);
  return std::clamp(step, bounds.lower, bounds.upper);
}

// Twice the fall in the second-order loss, which for squared error is the fall in the sum of squares.
double SplitRule::worth(GradientSum sum, Bounds bounds) const {
  const double step = value(sum, bounds);
  const double penalty = step == 0 ? 0 : l1_ * std::abs(step);
  return -2 * (static_cast<double>(sum.gradient) * step + penalty) -
         (static_cast<double>(quantizer_.hessian(sum)) + l2_) * step * step;
}

double SplitRule::gain(GradientSum left, const Search& search) const {
  return worth(left, search.bounds) + worth(search.total - left, search.bounds) -
         worth(search.total, search.bounds);
}

SplitRule::Scoring SplitRule::scoring(GradientSum total, GradientSum excluded, std::int32_t feature,
                                      double l2) const {
  const auto gradient = static_cast<double>(total.gradient);
  const double damped = static_cast<double>(quantizer_.hessian(total)) + 2 * l2;
  const double factor = 1 / damped;
  return {{excluded, gradient, damped, l2, quantizer_.row_bits, direction(feature)},
          factor,
          -gradient * gradient * factor * l2 / (damped - l2)};
}

SplitRule::Range SplitRule::with_rows(const Candidates& candidates, Range among, std::int64_t least,
                                      std::int64_t most) const {
  // Bisects without a branch, since each step is a coin toss, and for both ends at once, since each waits.
  const auto step = [&](const GradientSum* from, std::size_t size, std::int64_t limit) {
    const bool is_below = quantizer_.rows(from[size - 1]) < limit;
    return __builtin_expect_with_probability(is_below, true, 0.5) ? from + size : from;
  };
  const GradientSum* first = candidates.sums + among.first;
  const GradientSum* last = first;
  for (std::size_t size = among.last - among.first; size > 1; size -= size / 2) {
    first = step(first, size / 2, least);
    last = step(last, size / 2, most + 1);
  }
  return {static_cast<std::size_t>(step(first, 1, least) - candidates.sums),
          static_cast<std::size_t>(step(last, 1, most + 1) - candidates.sums)};
}

SplitRule::Range SplitRule::allowed_range(const Candidates& candidates, Range among,
                                          bool missing_left) const {
  if (candidates.count < 2) return {0, 0};
  const std::size_t end = candidates.count - 1;
  const auto rows = [&](std::size_t at) { return quantizer_.rows(candidates.sums[at]); };
  // Missing values alone on the left would mirror the split that has them alone on the right.
  const std::int64_t least = missing_left ? std::max(min_leaf_rows_, rows(0) + 1) : min_leaf_rows_ + rows(0);
  const std::int64_t most = rows(end) - min_leaf_rows_ + (missing_left ? 0 : rows(0));
  // Often only the last entry is in doubt, which leaves nothing on the right.
  const std::size_t last = among.last - 1;
  Range range = rows(among.first) >= least && rows(last - 1) <= most
                    ? Range{among.first, rows(last) <= most ? last + 1 : last}
                    : with_rows(candidates, among, least, most);
  if (const double* weights = candidates.weights) {
    const auto left = [&](std::size_t at) { return weights[at] - (missing_left ? 0 : weights[0]); };
    const double limit = settings_.min_leaf_weight;
    while (range.first < range.last && left(range.first) < limit) ++range.first;
    while (range.first < range.last && weights[end] - left(range.last - 1) < limit) --range.last;
  }
  return range;
}

// L1 and bounds only lower what the children are worth, so the plain score rules out most splits.
double SplitRule::floor_for(const Search& search, const Scoring& scoring, double best_gain) const {
  const auto& [query, factor, addend] = scoring;
  const double to_beat = best_gain + (is_plain(search) ? -addend
                                                       : worth(search.total, search.bounds) / kSlack -
                                                             query.gradient * query.gradient * factor);
  return std::max(to_beat * query.damped_hessian / kSlack, 0.0);
}

GainCutoff SplitRule::cutoff(const Search& search, const Split& best) const {
  const Scoring scored = scoring(search.total, {}, 0, l2_);
  return {floor_for(search, scored, best.gain), scored.query.gradient, scored.query.damped_hessian};
}

GainBound SplitRule::gain_bound(const Candidates& entries, std::size_t zero_bin) const {
  if (entries.sums[0].packed != 0) return kUnbounded;
  const GradientSum all = entries.sums[entries.count - 1];
  const double l2 = std::max(l2_, kEmptyHessian);
  const double highest = best_side_(entries.sums, entries.count, zero_bin, l2, quantizer_.row_bits);
  // Rounded up by far more than any score is rounded.
  const auto root = [](double square) {
    return square < 1e60 ? static_cast<float>(std::sqrt(square) * 1.00001) : HUGE_VALF;
  };
  return {root(highest), root(static_cast<double>(quantizer_.hessian(all)) + l2_)};
}

// Leaves the winning entry's position, not yet its bin, in `last_left`.
bool SplitRule::scan(const Search& search, std::int32_t feature, const Candidates& candidates,
                     bool missing_left, SplitScratch& scratch, Split& best) const {
  auto [first, last] = allowed_range(candidates, {1, candidates.count}, missing_left);
  if (first >= last) return false;
  if (settings_.random_thresholds) {
    // Drawn by rank among the node's rows, so that it is always a legal split.
    const std::int64_t low = quantizer_.rows(candidates.sums[first]);
    const std::int64_t high = quantizer_.rows(candidates.sums[last - 1]);
    const std::int64_t skipped = low - quantizer_.rows(candidates.sums[first - 1]);
    const std::int64_t rank = high - search.key[feature].below(high - low + skipped);
    first = with_rows(candidates, {first, last}, rank, rank).first;
    last = first + 1;
  }
  const GradientSum excluded = missing_left ? GradientSum{} : candidates.sums[0];
  const bool is_free_set = features_[feature].is_split_by_sets() && candidates.count > kLeastPenalisedLevels;
  const Scoring scored =
      scoring(search.total, excluded, feature, l2_ + (is_plain(search) && is_free_set ? set_penalty_ : 0));
  const auto& [query, factor, addend] = scored;
  bool is_better = false;
  const auto offer = [&](std::size_t at, double gain) {
    if (!best.loses_to(gain, feature)) return;
    best = {feature, gain, candidates.sums[at] - excluded, missing_left, static_cast<std::uint32_t>(at)};
    is_better = true;
  };
  const double floor = floor_for(search, scored, best.gain);
  const Scored top = best_score_(candidates.sums + first, last - first, query, floor);
  if (top.at == last - first) return false;
  if (is_plain(search)) {
    offer(first + top.at, top.score * factor + addend);
    return is_better;
  }
  scratch.scores.assign(last - first, 0);
  add_scores_(candidates.sums + first, last - first, query, 1, 0, scratch.scores.data(),
              candidates.sums + first);
  for (std::size_t at = first; at < last; ++at) {
    if (scratch.scores[at - first] > floor) offer(at, gain(candidates.sums[at] - excluded, search));
  }
  return is_better;
}

// Gradient sums hold no sum of weights; where rows have weights, the Hessian stands in for it.
bool SplitRule::is_left_larger(GradientSum left, GradientSum total) const {
  const auto size = [&](GradientSum sum) {
    return is_weighted_ ? quantizer_.hessian(sum) : quantizer_.rows(sum);
  };
  return size(left) >= size(total - left);
}

void SplitRule::consider(const Search& search, std::int32_t feature, const Candidates& candidates,
                         SplitScratch& scratch, Split& best) const {
  if (candidates.count < 2) return;
  if (features_[feature].is_split_by_sets()) {
    consider_sets(search, feature, candidates, scratch, best);
    return;
  }
  const bool has_missing = candidates.sums[0].packed != 0;
  bool is_better = scan(search, feature, candidates, false, scratch, best);
  if (has_missing) is_better |= scan(search, feature, candidates, true, scratch, best);
  if (!is_better) return;
  if (!has_missing) best.missing_left = is_left_larger(best.left, search.total);
  std::size_t next = best.last_left + 1;
  while (next < candidates.count && candidates.sums[next].packed == candidates.sums[next - 1].packed) ++next;
  best.first_right = next < candidates.count ? candidates.bin(next) : 0;
  best.last_left = candidates.bin(best.last_left);
}

// Levels that differ only by chance still gain about one `chance_gain_` each, and a set of them most of that.
// So a gain is shrunk as James and Stein would, with a margin for the luck of this node.
SplitRule::Evidence SplitRule::weigh_levels(const Candidates& candidates) const {
  const GradientSum total = candidates.sums[candidates.count - 1];
  const auto square = [&](GradientSum sum, double l2) {
    const auto gradient = static_cast<double>(sum.gradient);
    return gradient * gradient / (static_cast<double>(quantizer_.hessian(sum)) + l2 + kEmptyHessian);
  };
  const auto [apart, levels] =
      BOSCAGE_KERNEL(weigh_bins)(candidates.sums, candidates.count, quantizer_.row_bits);
  const double by_chance =
      levels <= kFreeLevels
          ? 0
          : (levels - kFreeLevels + std::sqrt(2 * (levels - kFreeLevels)) * 1.5) * chance_gain_;
  const double gain = apart - square(total, 0);
  return {(apart - square(total, l2_)) * kSlack, gain > by_chance ? 1 - by_chance / gain
                                                 : by_chance > 0  ? 0
                                                                  : 1};
}

void SplitRule::consider_sets(const Search& search, std::int32_t feature, const Candidates& candidates,
                              SplitScratch& scratch, Split& best) const {
  const auto [most_gain, trust] = chance_gain_ > 0 ? weigh_levels(candidates) : Evidence{HUGE_VAL, 1};
  if (trust == 0 || (is_plain(search) && most_gain * trust < best.gain)) return;
  order_categories(candidates, scratch);
  Split own{.gain = best.gain / trust / kSlack};
  if (!scan(search, feature, in_order(candidates, scratch), false, scratch, own)) return;
  own.gain *= trust;
  name_left_set(candidates, search.total, candidates.sums[0].packed != 0, scratch, own);
  best.keep_better(own);
}

// The best split of levels into two sets is a cut in their order by mean gradient (Fisher, 1958).
void SplitRule::order_categories(const Candidates& candidates, SplitScratch& scratch) const {
  const GradientSum total = candidates.sums[candidates.count - 1];
  const double mean = static_cast<double>(total.gradient) / static_cast<double>(quantizer_.hessian(total));
  scratch.order.clear();
  for (std::size_t at = 1; at < candidates.count; ++at) {
    const GradientSum level = candidates.sums[at] - candidates.sums[at - 1];
    if (level.packed == 0) continue;
    const auto hessian = static_cast<double>(quantizer_.hessian(level));
    scratch.order.emplace_back(
        (static_cast<double>(level.gradient) - mean * hessian) / (hessian + category_prior_), at);
  }
  std::ranges::sort(scratch.order);
}

Candidates SplitRule::in_order(const Candidates& candidates, SplitScratch& scratch) {
  scratch.sums.assign(1, candidates.sums[0]);
  scratch.weights.assign(1, candidates.weights != nullptr ? candidates.weights[0] : 0);
  for (const auto& [mean, at] : scratch.order) {
    scratch.sums.push_back(scratch.sums.back() + (candidates.sums[at] - candidates.sums[at - 1]));
    if (candidates.weights == nullptr) continue;
    scratch.weights.push_back(scratch.weights.back() + (candidates.weights[at] - candidates.weights[at - 1]));
  }
  return {scratch.sums.data(), scratch.sums.size(), nullptr,
          candidates.weights != nullptr ? scratch.weights.data() : nullptr};
}

// Levels that the node has not seen go with unknown ones, to the larger side.
void SplitRule::name_left_set(const Candidates& candidates, GradientSum total, bool has_unknown,
                              const SplitScratch& scratch, Split& split) const {
  split.is_category = true;
  // Training rows of an unknown level, which a warm start can have, were counted on the right.
  split.missing_left = !has_unknown && is_left_larger(split.left, total);
  split.left_set.fill(split.missing_left ? ~0U : 0U);
  for (std::size_t place = 0; place < scratch.order.size(); ++place) {
    const std::uint32_t code = candidates.bin(scratch.order[place].second) - 1;
    if ((place < split.last_left) != split.missing_left) split.left_set[code / 32] ^= 1U << code % 32;
  }
}

}  // namespace boscage

// What a leaf is worth and which split is best. Histogram and exact engines share it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/feature.h"
#include "tree/gain_bound.h"
#include "tree/split.h"
#include "tree/split_scores.h"
#include "tree/tree_settings.h"

namespace boscage {

// Running sums over one feature's bins in one node. Entry 0 is the missing values', and the last is the
// total.
struct Candidates {
  const GradientSum* sums;
  std::size_t count;
  const std::uint32_t* bins = nullptr;  // each entry's bin, if bins without rows are left out
  const double* weights = nullptr;      // running sums of weights, if SplitRule::needs_weights

  std::uint32_t bin(std::size_t at) const { return bins != nullptr ? bins[at] : at; }
};

// One thread's working memory.
struct SplitScratch {
  std::vector<GradientSum> sums;
  std::vector<double> weights;
  std::vector<double> scores;
  std::vector<std::pair<double, std::uint32_t>> order;
};

// Works on the integer grid of one tree; `real_value` and `real_gain` lead back from it.
class SplitRule {
 public:
  // Sets of up to this many levels fit noise no better than thresholds do.
  static constexpr std::size_t kFreeLevels = 7;

  // `gradient_unit` is what a gradient of 1 stands for. `row_hessian` is the mean Hessian over the rows'
  // `weight`, and `dispersion` the gain that chance gives a leaf.
  SplitRule(const TreeSettings& settings, const std::vector<Feature>& features, const Quantizer& quantizer,
            double gradient_unit, double row_hessian, double weight, bool is_weighted, double dispersion = 0);

  const TreeSettings& settings() const { return settings_; }
  const std::vector<Feature>& features() const { return features_; }
  const Quantizer& quantizer() const { return quantizer_; }
  std::int64_t min_leaf_rows() const { return min_leaf_rows_; }
  bool needs_weights() const { return is_weighted_ && settings_.min_leaf_weight > 0; }
  int direction(std::int32_t feature) const;

  // The Newton step, shrunk by L1 and L2 and kept within bounds.
  double value(GradientSum sum, Bounds bounds) const;
  double real_value(double value) const { return value * value_unit_; }
  double real_gain(double gain) const { return gain * value_unit_ * gradient_unit_; }

  // Replaces `best` if this feature has a better split of the node.
  void consider(const Search& search, std::int32_t feature, const Candidates& candidates,
                SplitScratch& scratch, Split& best) const;

  // For a feature that is split by thresholds. `entries` leave out the rows of `zero_bin`. `consider` finds
  // nothing where the cutoff rules the bound out.
  GainBound gain_bound(const Candidates& entries, std::size_t zero_bin) const;
  GainCutoff cutoff(const Search& search, const Split& best) const;

  // Like `consider`, for one split shared by all nodes of a level. `candidates` leave no bins out.
  void consider_shared(std::span<const Search> level, std::int32_t feature,
                       std::span<const Candidates> candidates, SplitScratch& scratch, Split& best) const;

  // One node's side of a shared split.
  Split share_of(Split shared, const Search& search, const Candidates& candidates) const;

 private:
  // The entries from `first` to before `last` are the splits that the limits on leaves allow.
  struct Range {
    std::size_t first;
    std::size_t last;
  };

  // gain = score * factor + addend, before L1 and bounds
  struct Scoring {
    ScoreQuery query;
    double factor;
    double addend;
  };

  Scoring scoring(GradientSum total, GradientSum excluded, std::int32_t feature, double l2) const;
  bool is_plain(const Search& search) const { return l1_ == 0 && search.bounds == Bounds{}; }
  double floor_for(const Search& search, const Scoring& scoring, double best_gain) const;
  Range allowed_range(const Candidates& candidates, Range among, bool missing_left) const;
  Range with_rows(const Candidates& candidates, Range among, std::int64_t least, std::int64_t most) const;
  double worth(GradientSum sum, Bounds bounds) const;
  double gain(GradientSum left, const Search& search) const;
  bool scan(const Search& search, std::int32_t feature, const Candidates& candidates, bool missing_left,
            SplitScratch& scratch, Split& best) const;
  bool is_left_larger(GradientSum left, GradientSum total) const;
  // What the levels would gain if each were a leaf, and the share of that which is more than chance.
  struct Evidence {
    double most_gain;
    double trust;
  };
  Evidence weigh_levels(const Candidates& candidates) const;
  void consider_sets(const Search& search, std::int32_t feature, const Candidates& candidates,
                     SplitScratch& scratch, Split& best) const;
  void order_categories(const Candidates& candidates, SplitScratch& scratch) const;
  static Candidates in_order(const Candidates& candidates, SplitScratch& scratch);
  void name_left_set(const Candidates& candidates, GradientSum total, bool has_unknown,
                     const SplitScratch& scratch, Split& split) const;

  const TreeSettings& settings_;
  const std::vector<Feature>& features_;
  Quantizer quantizer_;
  double gradient_unit_;
  double value_unit_;
  double l1_;
  double l2_;
  double category_prior_;
  double set_penalty_;
  double chance_gain_;
  std::int64_t min_leaf_rows_;
  bool is_weighted_;
  decltype(&best_score<Isa::baseline>) best_score_ = BOSCAGE_KERNEL(best_score);
  decltype(&add_scores<Isa::baseline>) add_scores_ = BOSCAGE_KERNEL(add_scores);
  decltype(&best_side<Isa::baseline>) best_side_ = BOSCAGE_KERNEL(best_side);
};

}  // namespace boscage

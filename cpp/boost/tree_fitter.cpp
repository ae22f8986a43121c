#include "boost/tree_fitter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/fixed_point.h"
#include "base/require.h"
#include "base/round_to_bits.h"
#include "boost/leaf_rows.h"
#include "boost/thread_sums.h"
#include "tree/monotone_leaves.h"

namespace boscage {
namespace {

// Neighbouring rows often share a leaf. With several tallies for it, they do not wait for each other.
constexpr std::size_t kTallies = 4;

void set_covers(Tree& tree, const std::vector<std::int64_t>& leaf_weights, const FixedPoint& grid) {
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    if (node->is_leaf()) {
      const std::int64_t* const tallies = &leaf_weights[kTallies * node->child];
      node->cover = grid.decode(std::reduce(tallies, tallies + kTallies));
    } else {
      node->cover = tree.nodes[node->child].cover + tree.nodes[node->child + 1].cover;
    }
  }
}

std::size_t leaf_count(const Tree& tree) { return (tree.nodes.size() + 1) / 2; }

}  // namespace

TreeFitter::TreeFitter(const FeatureSet& features, const Loss& loss, const BoostSettings& settings,
                       RowState& rows)
    : data_(loss.data()),
      loss_(loss),
      settings_(settings),
      rows_(rows),
      sampler_(loss, settings, rows),
      styles_(settings.styles) {
  use(features, 0);
  if (loss_.refits_leaves()) residuals_ = Buffer<Weighted>(data_.rows());
  require(!sampler_.sketches() || styles_[0].monotonic_cst.empty(),
          "monotonic_cst cannot be used with vector_leaves");
}

void TreeFitter::use(const FeatureSet& features, std::int32_t derived) {
  features_ = &features;
  engine_ = features.make_engine();
  for (TreeSettings& style : styles_) style.derived_features = derived;
}

void TreeFitter::focus(const std::vector<float>& chances) {
  for (TreeSettings& style : styles_) style.chances = chances;
}

std::vector<Tree> TreeFitter::fit_round(Team& team, std::int32_t round) {
  style_ = &styles_[round % styles_.size()];
  rate_ = round < std::ssize(settings_.learning_rates) ? settings_.learning_rates[round]
                                                       : settings_.learning_rate;
  // The trees of a round all answer the scores at its start.
  if (residuals_ && settings_.trees_per_round > 1)
    scores_before_round_.assign(rows_.scores(0), rows_.scores(loss_.outputs()));
  const std::size_t outputs = sampler_.sketches() ? 1 : loss_.outputs();
  const std::size_t count = outputs * settings_.trees_per_round;
  std::vector<Tree> trees;
  for (std::size_t at = 0; at < count; ++at) {
    trees.push_back(fit_tree(team, at % outputs, RandomKey(settings_.seed)[round][at], at + 1 == count));
    trees.back().round = round;
  }
  return trees;
}

Tree TreeFitter::fit_tree(Team& team, std::size_t output, RandomKey key, bool ends_round) {
  const SplitTarget target = sampler_.draw(team, output, key);
  const RowSource source = sampler_.source_to_search(team, target, features_->binned(), *style_);
  engine_->set_source(source);
  const SplitRule rule = rule_for(target.mass, source.quantizer, output, dispersion(team, target));
  GrownTree grown = grow_tree(team, *engine_, rule, key[2], data_.empty_columns());
  Tree& tree = grown.tree;
  tree.output = static_cast<std::int32_t>(output);
  tree.width = static_cast<std::int32_t>(sampler_.sketches() ? loss_.outputs() : 1);
  const bool is_labelled = sampler_.sketches() || residuals_ || source.is_coarse;
  if (is_labelled) {
    if (!leaf_of_) leaf_of_ = Buffer<std::uint32_t>(data_.rows());
    const BlockGroups& groups = engine_->groups();
    team.for_each(groups.size(), [&](std::size_t group, int) {
      engine_->label_group(group, grown.leaf_of_node, leaf_of_.data() + groups.first_row(group));
    });
    tree.values.resize(leaf_count(tree) * tree.width);
    if (residuals_) {
      refit(team, tree);
    } else if (sampler_.sketches()) {
      fill_vector_leaves(team, tree);
    } else {
      fill_leaves_exactly(team, target, tree);
    }
  }
  const double rate = rate_ / settings_.trees_per_round;
  for (double& value : tree.values) value = rate * loss_.clip_step(value);
  add_to_scores(team, grown, is_labelled, ends_round);
  return std::move(tree);
}

SplitRule TreeFitter::rule_for(GradientMass mass, const Quantizer& grid, std::size_t output,
                               double dispersion) const {
  const double row_hessian = mass.hessian / rows_.weights().training;
  return {*style_,
          features_->features(),
          grid,
          loss_.gradient_unit(output),
          row_hessian,
          rows_.weights().training,
          data_.is_weighted(),
          dispersion};
}

// The gain that chance gives one more leaf: the rows' squared gradients over their Hessians.
double TreeFitter::dispersion(Team& team, SplitTarget target) const {
  if (features_->most_codes() <= SplitRule::kFreeLevels) return 0;
  const std::vector<double> sums =
      rows_.sum_sample(team, 2, 8192, sampler_.out_of_bag(), [&](std::size_t row, double* sum) {
        const double weight = data_.weight(row);
        const auto [first, second] = target.gradients[row];
        // A whole weight stands for that many rows, each with noise of its own.
        sum[0] += weight * (data_.has_whole_weights() ? 1 : weight) * first * first;
        sum[1] += weight * second;
      });
  return sums[1] > 0 ? round_to_bits(sums[0] / sums[1], 6) : 0;
}

// The coarse grid only chooses splits. A leaf with too few rows keeps its parent's value.
void TreeFitter::fill_leaves_exactly(Team& team, SplitTarget target, Tree& tree) const {
  const RowSource source = sampler_.source_for(target);
  const std::vector<GradientSum> sums =
      sum_leaves(team, data_, {leaf_count(tree), leaf_of_.data(), sampler_.out_of_bag()}, {&source, 1});
  const SplitRule rule = rule_for(target.mass, source.quantizer, tree.output);
  for (std::size_t leaf = 0; leaf < sums.size(); ++leaf) {
    if (rule.quantizer().rows(sums[leaf]) >= rule.min_leaf_rows())
      tree.values[leaf] = rule.real_value(rule.value(sums[leaf], {}));
  }
}

// Each output takes its own Newton step. Rows that were not sampled count too, which makes the steps less
// noisy.
void TreeFitter::fill_vector_leaves(Team& team, Tree& tree) const {
  const std::size_t leaves = leaf_count(tree);
  std::vector<RowSource> sources;
  sources.reserve(loss_.outputs());
  for (std::size_t output = 0; output < loss_.outputs(); ++output)
    sources.push_back(sampler_.source_for({rows_.gradients(output), rows_.mass(output)}));
  const std::vector<GradientSum> sums =
      sum_leaves(team, data_, {leaves, leaf_of_.data(), rows_.roles()}, sources);
  for (std::size_t output = 0; output < loss_.outputs(); ++output) {
    const SplitRule rule = rule_for(rows_.mass(output), sources[output].quantizer, output);
    for (std::size_t leaf = 0; leaf < leaves; ++leaf) {
      const GradientSum sum = sums[output * leaves + leaf];
      tree.values[leaf * tree.width + output] =
          rule.quantizer().rows(sum) < rule.min_leaf_rows() ? 0 : rule.real_value(rule.value(sum, {}));
    }
  }
}

void TreeFitter::refit(Team& team, Tree& tree) const {
  const LeafRows rows{leaf_count(tree), leaf_of_.data(),
                      sampler_.is_by_gradient() ? rows_.roles() : sampler_.out_of_bag()};
  const std::size_t least_rows = rows.leaves > 1 ? style_->min_samples_leaf : 1;
  for (std::int32_t k = 0; k < tree.width; ++k) {
    const std::size_t output = tree.output + k;
    const double* scores =
        scores_before_round_.empty() ? rows_.scores(output) : &scores_before_round_[output * data_.rows()];
    const std::vector<double> values =
        refit_leaves(team, loss_, rows_.shape(), rows, output, scores, least_rows, residuals_.data());
    for (std::size_t leaf = 0; leaf < rows.leaves; ++leaf) tree.values[leaf * tree.width + k] = values[leaf];
  }
  make_monotone(tree, features_->features(), style_->monotonic_cst);
}

void TreeFitter::add_to_scores(Team& team, GrownTree& grown, bool is_labelled, bool ends_round) {
  Tree& tree = grown.tree;
  const auto width = static_cast<std::size_t>(tree.width);
  // The grower counts sampled rows, which is a fair cover only if rows weigh and are drawn alike.
  const bool recounts = data_.is_weighted() || sampler_.is_by_gradient();
  const FixedPoint grid(data_.training_weight(), false);
  ThreadSums<std::int64_t> leaf_weights(team, kTallies * leaf_count(tree));
  // The first block of a group updates all of it.
  const BlockGroups& groups = engine_->groups();
  const auto update = [&](std::size_t block, int thread) {
    if (block % groups.width() != 0) return;
    const std::size_t group = block / groups.width();
    const std::size_t first = groups.first_row(group);
    const std::size_t count = groups.rows(group);
    std::uint32_t labels[kBlockRows];
    if (!is_labelled) engine_->label_group(group, grown.leaf_of_node, labels);
    const std::uint32_t* const leaf_of = is_labelled ? leaf_of_.data() + first : labels;
    for (std::size_t k = 0; k < width; ++k) {
      BOSCAGE_KERNEL(add_leaf_values)(leaf_of, count, tree.values.data() + k, width,
                                      rows_.scores(tree.output + k) + first);
    }
    if (!recounts) return;
    std::int64_t* const weights = leaf_weights.of(thread);
    const auto add_rows = [=, roles = rows_.roles()](auto weight_of) {
#pragma GCC unroll 4
      for (std::size_t at = 0; at < count; ++at)
        weights[kTallies * leaf_of[at] + at % kTallies] +=
            static_cast<int>(role_of(roles, first + at) == kTrains) * weight_of(first + at);
    };
    if (data_.is_weighted()) {
      add_rows([grid, given = data_.weights()](std::size_t row) { return grid.encode(1, given[row]); });
    } else {
      add_rows([one = grid.encode(1, 1)](std::size_t) { return one; });
    }
  };
  if (ends_round) {
    rows_.evaluate(team, update, groups.width());
  } else {
    rows_.for_each_block(team, groups.width(), update);
  }
  if (recounts) set_covers(tree, leaf_weights.total(data_.communicator()), grid);
}

}  // namespace boscage

#include "boost/target_sampler.h"

#include <algorithm>

#include "boost/coarse_grid.h"

namespace boscage {
namespace {

// A coarse grid takes a further pass over the rows, which this many rows and additions for each repay.
constexpr double kLeastCoarseRows = 16384;
constexpr double kLeastCoarseAdditions = 12;

// For each row that a tree sums.
double dense_additions(const BinnedMatrix& matrix, const TreeSettings& style) {
  double additions = 0;
  for (const auto& panel : matrix.panels()) additions += panel->is_sparse ? 0 : panel->entries_per_row;
  const double derived = style.derived_features / std::max(static_cast<double>(matrix.feature_count()), 1.0);
  return additions * ((1 - derived) * style.colsample_bytree + derived * style.derived_share);
}

}  // namespace

TargetSampler::TargetSampler(const Loss& loss, const BoostSettings& settings, const RowState& rows)
    : data_(loss.data()), loss_(loss), rows_(rows), subsample_(settings.subsample) {
  if (settings.subsample < 1) is_out_of_bag_ = Buffer<std::uint8_t>(data_.rows());
  if (is_out_of_bag_ && settings.gradient_sampling) sampled_ = Buffer<Gradient>(data_.rows());
  if (settings.vector_leaves && loss_.outputs() > 1) sketch_ = Buffer<Gradient>(data_.rows());
}

SplitTarget TargetSampler::draw(Team& team, std::size_t output, RandomKey key) {
  return sample(team,
                sketch_ ? sketch(team, key[0]) : SplitTarget{rows_.gradients(output), rows_.mass(output)},
                key[1]);
}

// Splits are chosen for a random projection of the outputs' gradients, at the cost of one ordinary tree.
SplitTarget TargetSampler::sketch(Team& team, RandomKey key) {
  const auto project = [&](std::size_t index, int) {
    const Block& block = data_.blocks()[index];
    for (std::size_t output = 0; output < loss_.outputs(); ++output) {
      const auto direction = static_cast<float>(2 * key[output].uniform() - 1);
      BOSCAGE_KERNEL(add_to_sketch)(rows_.gradients(output) + block.first, block.rows, direction, output == 0,
                                    sketch_.data() + block.first);
    }
  };
  return {sketch_.data(), rows_.weigh(team, sketch_.data(), rows_.roles(), project)};
}

// With gradient sampling, rows that are badly fitted are likelier to be drawn, and each drawn row stands for
// 1 / chance rows, so that sums stay unbiased and vary less (Ibragimov and Gusev, 2019).
SplitTarget TargetSampler::sample(Team& team, SplitTarget target, RandomKey key) {
  if (!is_out_of_bag_) return target;
  const double expected = subsample_ * rows_.weights().training;
  const auto per_unit = [&](double share, double mass) {
    return static_cast<float>(mass > 1e-20 ? share * expected / mass : 0);
  };
  Draw draw{key.bits(), 0, static_cast<float>(subsample_), 0, 0};
  if (sampled_)
    draw = {draw.key, 0, 0.05F * draw.base, per_unit(0.7, target.mass.gradient),
            per_unit(0.25, target.mass.hessian)};
  const auto draw_block = [&](std::size_t index, int) {
    const Block& block = data_.blocks()[index];
    Draw own = draw;
    own.first_id = block.first_id;
    BOSCAGE_KERNEL(draw_out_of_bag)(
        own, target.gradients + block.first, rows_.roles() != nullptr ? rows_.roles() + block.first : nullptr,
        block.rows, is_out_of_bag_.data() + block.first, sampled_ ? sampled_.data() + block.first : nullptr);
  };
  if (sampled_)
    return {sampled_.data(), rows_.weigh(team, sampled_.data(), is_out_of_bag_.data(), draw_block)};
  team.for_each(data_.blocks().size(), draw_block);
  return target;
}

RowSource TargetSampler::source_for(SplitTarget target) const {
  return {target.gradients, data_.weights(), out_of_bag(),
          Quantizer(target.mass, data_.training_rows(), data_.has_whole_weights()),
          loss_.has_constant_hessian() && !data_.is_weighted() && !sampled_};
}

// Monotonic constraints keep the fine grid, because the grower's bounds must hold for the final values.
RowSource TargetSampler::source_to_search(Team& team, SplitTarget target, const BinnedMatrix* matrix,
                                          const TreeSettings& style) const {
  RowSource source = source_for(target);
  const double rows =
      data_.has_whole_weights() ? data_.training_weight() : static_cast<double>(data_.training_rows());
  if (source.is_uniform || rows < kLeastCoarseRows || matrix == nullptr || !style.monotonic_cst.empty() ||
      dense_additions(*matrix, style) * subsample_ < kLeastCoarseAdditions)
    return source;
  const double summed = rows * (sampled_ ? subsample_ : 1);
  if (const auto grid = coarse_grid(team, rows_, data_, source, target.mass, summed)) {
    source.quantizer = *grid;
    source.is_coarse = true;
  }
  return source;
}

}  // namespace boscage

#include "boost/row_state.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"

namespace boscage {

RowState::RowState(Team& team, const Loss& loss, const std::uint8_t* roles)
    : data_(loss.data()),
      loss_(loss),
      shape_(loss.shape()),
      scores_(data_.rows() * loss.outputs()),
      gradients_(data_.rows() * loss.outputs()),
      part_losses_(loss.parts()),
      masses_(loss.outputs()) {
  if (roles != nullptr) roles_.assign(roles, roles + data_.rows());
  for (const Block& block : data_.blocks()) {
    if (!block.is_validation) continue;
    roles_.resize(data_.rows());
    std::fill_n(roles_.data() + block.first, block.rows, kHeldOut);
  }
  const std::vector<float> ones(kBlockRows, 1);
  const std::vector<double> sums = sum_blocks(team, 2, [&](std::size_t index, int, double* sum) {
    const Block& block = data_.blocks()[index];
    BOSCAGE_KERNEL(sum_losses)(ones.data(), block.rows, weights_from(block.first, this->roles()), sum);
  });
  weights_ = {sums[0], sums[1]};
  require(weights_.training > 0, "every row is held out; none is left to train on");
}

RowWeights RowState::weights_from(std::size_t row, const std::uint8_t* roles) const {
  return {data_.is_weighted() ? data_.weights() + row : nullptr, roles != nullptr ? roles + row : nullptr};
}

void RowState::for_each_block(Team& team, std::size_t together, const BlockUpdate& visit) const {
  const std::size_t blocks = data_.blocks().size();
  team.for_each(divide_up(blocks, together), [&](std::size_t task, int thread) {
    for (std::size_t block = task * together; block < std::min(blocks, (task + 1) * together); ++block)
      visit(block, thread);
  });
}

std::vector<double> RowState::sum_blocks(Team& team, std::size_t width,
                                         const std::function<void(std::size_t, int, double*)>& fill,
                                         std::size_t together) const {
  // A spare cache line keeps the threads' sums apart.
  const std::size_t stride = width + 8;
  std::vector<double> by_block(data_.blocks().size() * stride);
  for_each_block(team, together,
                 [&](std::size_t block, int thread) { fill(block, thread, &by_block[block * stride]); });
  std::vector<double> sums(width);
  for (std::size_t first = 0; first < by_block.size(); first += stride) {
    std::transform(sums.begin(), sums.end(), &by_block[first], sums.begin(), std::plus{});
  }
  data_.communicator().merge(sums, std::plus{});
  return sums;
}

void RowState::reset(Team& team, std::span<const double> constants, const double* offsets) {
  shape_ = loss_.shape();
  evaluate(team, [&](std::size_t index, int) {
    const Block& block = data_.blocks()[index];
    for (std::size_t output = 0; output < constants.size(); ++output) {
      for (std::size_t row = block.first; row < block.first + block.rows; ++row) {
        scores(output)[row] =
            constants[output] + (offsets != nullptr ? offsets[row * constants.size() + output] : 0);
      }
    }
  });
}

void RowState::evaluate(Team& team, const BlockUpdate& update, std::size_t together) {
  const std::size_t outputs = loss_.outputs();
  const std::size_t parts = part_losses_.size();
  const ModelRows model{scores_.data(), gradients_.data(), roles(), shape_};
  std::optional<ByRole> mean_losses;
  if (loss_.needs_all_scores()) {
    for_each_block(team, together, update);
    mean_losses = loss_.prepare_round(team, model);
  }
  const std::vector<double> sums = sum_blocks(
      team, 2 * (parts + outputs),
      [&](std::size_t index, int thread, double* sum) {
        if (!loss_.needs_all_scores()) update(index, thread);
        const Block& block = data_.blocks()[index];
        constexpr std::size_t kChunk = 512;
        float losses[kChunk];
        for (std::size_t first = block.first; first < block.first + block.rows; first += kChunk) {
          const std::size_t count = std::min(kChunk, block.first + block.rows - first);
          const RowWeights weights = weights_from(first, roles());
          for (std::size_t part = 0; part < parts && !mean_losses; ++part) {
            loss_.evaluate(part, first, count, model, losses);
            BOSCAGE_KERNEL(sum_losses)(losses, count, weights, sum + 2 * part);
          }
          for (std::size_t output = 0; output < outputs && !block.is_validation; ++output) {
            const GradientMass mass = BOSCAGE_KERNEL(sum_mass)(gradients(output) + first, count, weights);
            sum[2 * (parts + output)] += mass.gradient;
            sum[2 * (parts + output) + 1] += mass.hessian;
          }
        }
      },
      together);
  require(std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); }),
          "the loss is no longer finite: lower learning_rate, or check the scale of y, y_val and offset");
  const double unit = loss_.loss_unit();
  for (std::size_t part = 0; part < parts; ++part) {
    part_losses_[part] = mean_losses.value_or(
        ByRole{sums[2 * part] / weights_.training * unit, sums[2 * part + 1] / weights_.held_out * unit});
  }
  for (std::size_t output = 0; output < outputs; ++output)
    masses_[output] = {sums[2 * (parts + output)], sums[2 * (parts + output) + 1]};
}

ByRole RowState::mean_losses() const {
  ByRole sum{};
  for (const ByRole& part : part_losses_) sum = {sum.training + part.training, sum.held_out + part.held_out};
  return sum;
}

GradientMass RowState::weigh(Team& team, const Gradient* gradients, const std::uint8_t* roles,
                             const BlockUpdate& fill) const {
  const std::vector<double> sums = sum_blocks(team, 2, [&](std::size_t index, int thread, double* sum) {
    const Block& block = data_.blocks()[index];
    fill(index, thread);
    const GradientMass mass =
        BOSCAGE_KERNEL(sum_mass)(gradients + block.first, block.rows, weights_from(block.first, roles));
    sum[0] = mass.gradient;
    sum[1] = mass.hessian;
  });
  return {sums[0], sums[1]};
}

}  // namespace boscage

#include "boost/row_state.h"

#include <algorithm>
#include <cmath>

#include "base/require.h"

namespace boscage {

RowState::RowState(Team& team, const Dataset& data, const Loss& loss, const std::uint8_t* is_held_out)
    : data_(data),
      loss_(loss),
      scores_(data.rows() * loss.outputs()),
      gradients_(data.rows() * loss.outputs()),
      masses_(loss.outputs()) {
  if (is_held_out != nullptr) is_held_out_.assign(is_held_out, is_held_out + data.rows());
  for (const Block& block : data.blocks()) {
    if (!block.is_validation) continue;
    is_held_out_.resize(data.rows());
    std::fill_n(is_held_out_.data() + block.first, block.rows, 1);
  }
  const std::vector<float> ones(kBlockRows, 1);
  const std::vector<double> sums = sum_blocks(team, 2, [&](std::size_t index, int, double* sum) {
    const Block& block = data.blocks()[index];
    const LossSums weights = BOSCAGE_KERNEL(sum_losses)(ones.data(), block.rows, weights_from(block.first));
    sum[0] = weights.training;
    sum[1] = weights.held_out;
  });
  weights_ = {sums[0], sums[1]};
  require(weights_.training > 0, "every row is held out; none is left to train on");
}

RowWeights RowState::weights_from(std::size_t row) const {
  return {data_.weights() != nullptr ? data_.weights() + row : nullptr,
          is_held_out_.empty() ? nullptr : &is_held_out_[row]};
}

std::vector<double> RowState::sum_blocks(Team& team, std::size_t width,
                                         const std::function<void(std::size_t, int, double*)>& fill) const {
  const std::size_t stride = 8 * divide_up(width, 8);
  std::vector<double> by_block(data_.blocks().size() * stride);
  team.for_each(data_.blocks().size(),
                [&](std::size_t block, int thread) { fill(block, thread, &by_block[block * stride]); });
  std::vector<double> sums(width);
  for (std::size_t first = 0; first < by_block.size(); first += stride) {
    std::transform(sums.begin(), sums.end(), &by_block[first], sums.begin(), std::plus{});
  }
  data_.communicator().merge(sums, std::plus{});
  return sums;
}

void RowState::evaluate(Team& team, const BlockUpdate& update) {
  const std::size_t outputs = loss_.outputs();
  const std::vector<double> sums =
      sum_blocks(team, 2 + 2 * outputs, [&](std::size_t index, int thread, double* sum) {
        update(index, thread);
        const Block& block = data_.blocks()[index];
        constexpr std::size_t kChunk = 512;
        float losses[kChunk];
        for (std::size_t first = block.first; first < block.first + block.rows; first += kChunk) {
          const std::size_t count = std::min(kChunk, block.first + block.rows - first);
          loss_.evaluate(first, count, scores_.data(), gradients_.data(), losses);
          const LossSums chunk = BOSCAGE_KERNEL(sum_losses)(losses, count, weights_from(first));
          sum[0] += chunk.training;
          sum[1] += chunk.held_out;
          for (std::size_t output = 0; output < outputs && !block.is_validation; ++output) {
            const GradientMass mass =
                BOSCAGE_KERNEL(sum_mass)(gradients(output) + first, count, weights_from(first));
            sum[2 + 2 * output] += mass.gradient;
            sum[3 + 2 * output] += mass.hessian;
          }
        }
      });
  require(std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); }),
          "the loss is no longer finite: lower learning_rate, or check the scale of y and y_val");
  losses_ = {sums[0], sums[1]};
  for (std::size_t output = 0; output < outputs; ++output)
    masses_[output] = {sums[2 + 2 * output], sums[3 + 2 * output]};
}

GradientMass RowState::weigh(Team& team, const Gradient* gradients, const BlockUpdate& fill) const {
  const std::vector<double> sums = sum_blocks(team, 2, [&](std::size_t index, int thread, double* sum) {
    const Block& block = data_.blocks()[index];
    if (block.is_validation) return;
    fill(index, thread);
    const GradientMass mass =
        BOSCAGE_KERNEL(sum_mass)(gradients + block.first, block.rows, weights_from(block.first));
    sum[0] = mass.gradient;
    sum[1] = mass.hessian;
  });
  return {sums[0], sums[1]};
}

}  // namespace boscage

// Each row's scores and gradients while one model is trained.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "base/buffer.h"
#include "boost/round_kernels.h"
#include "loss/loss.h"

namespace boscage {

class RowState {
 public:
  // Brings the scores of a block up to date, on some thread.
  using BlockUpdate = std::function<void(std::size_t block, int thread)>;

  // `is_held_out` has a mark for each row, or is null. Rows of a given validation set are always held out.
  RowState(Team& team, const Dataset& data, const Loss& loss, const std::uint8_t* is_held_out);

  // Runs `update` and, while the block is in the cache, computes its gradients and losses.
  void evaluate(Team& team, const BlockUpdate& update);

  // These describe the last evaluation. Losses are weighted means.
  double training_loss() const { return losses_.training / weights_.training * loss_.loss_unit(); }
  double held_out_loss() const { return losses_.held_out / weights_.held_out * loss_.loss_unit(); }
  GradientMass mass(std::size_t output) const { return masses_[output]; }

  // The mass of any gradients, over all workers. `fill` writes those of a block first.
  GradientMass weigh(Team& team, const Gradient* gradients, const BlockUpdate& fill) const;

  bool has_held_out() const { return weights_.held_out > 0; }
  double training_weight() const { return weights_.training; }
  const std::uint8_t* is_held_out() const { return is_held_out_.empty() ? nullptr : is_held_out_.data(); }
  double* scores(std::size_t output) const { return scores_.data() + output * data_.rows(); }
  const Gradient* gradients(std::size_t output) const { return gradients_.data() + output * data_.rows(); }

 private:
  RowWeights weights_from(std::size_t row) const;
  // Adds up `width` sums that `fill(block, thread, sums)` makes for each block, over all workers.
  std::vector<double> sum_blocks(Team& team, std::size_t width,
                                 const std::function<void(std::size_t, int, double*)>& fill) const;

  const Dataset& data_;
  const Loss& loss_;
  std::vector<std::uint8_t> is_held_out_;
  Buffer<double> scores_;
  Buffer<Gradient> gradients_;
  LossSums weights_{};
  LossSums losses_{};
  std::vector<GradientMass> masses_;
};

}  // namespace boscage

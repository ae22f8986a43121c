// Each row's scores and gradients while one model is trained.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/buffer.h"
#include "boost/round_kernels.h"
#include "data/role.h"
#include "loss/loss.h"

namespace boscage {

class RowState {
 public:
  // Writes something for the rows of a block, on some thread.
  using BlockUpdate = std::function<void(std::size_t block, int thread)>;

  // Rows of a given validation set are held out, whatever `roles` says.
  RowState(Team& team, const Loss& loss, const std::uint8_t* roles);

  // Sets each score to its output's constant plus its entry of `offsets` (rows x outputs, or null).
  void reset(Team& team, std::span<const double> constants, const double* offsets);

  // Runs `update` on the scores and, while the block is in the cache, computes its gradients and losses.
  void evaluate(Team& team, const BlockUpdate& update, std::size_t together = 1);

  // These describe the last evaluation.
  ByRole mean_losses() const;
  const std::vector<ByRole>& part_losses() const { return part_losses_; }
  GradientMass mass(std::size_t output) const { return masses_[output]; }
  const LossShape& shape() const { return shape_; }

  // The mass of any gradients over all workers, after `fill` has written them. Only rows with a role of 0
  // count.
  GradientMass weigh(Team& team, const Gradient* gradients, const std::uint8_t* roles,
                     const BlockUpdate& fill) const;

  // Adds up the `width` sums that fill(block, thread, sums) makes for each block, over all workers.
  std::vector<double> sum_blocks(Team& team, std::size_t width,
                                 const std::function<void(std::size_t, int, double*)>& fill,
                                 std::size_t together = 1) const;

  // The same for add(row, sums), over evenly spaced training rows: about `rows`, less those out of bag.
  template <class Add>
  std::vector<double> sum_sample(Team& team, std::size_t width, std::size_t rows,
                                 const std::uint8_t* is_out_of_bag, const Add& add) const {
    const std::uint64_t step = (data_.training_rows() / rows) | 1;
    return sum_blocks(team, width, [&](std::size_t index, int, double* sums) {
      const Block& block = data_.blocks()[index];
      for (std::size_t at = (step - block.first_id % step) % step; at < block.rows; at += step) {
        if (role_of(is_out_of_bag, block.first + at) == kTrains) add(block.first + at, sums);
      }
    });
  }

  // Calls visit(block, thread) for every block. One thread takes each `together` blocks, in order.
  void for_each_block(Team& team, std::size_t together, const BlockUpdate& visit) const;

  ByRole weights() const { return weights_; }
  const std::uint8_t* roles() const { return roles_.empty() ? nullptr : roles_.data(); }
  double* scores(std::size_t output) const { return scores_.data() + output * data_.rows(); }
  const Gradient* gradients(std::size_t output) const { return gradients_.data() + output * data_.rows(); }

 private:
  RowWeights weights_from(std::size_t row, const std::uint8_t* roles) const;

  const Dataset& data_;
  const Loss& loss_;
  LossShape shape_;
  std::vector<std::uint8_t> roles_;
  Buffer<double> scores_;
  Buffer<Gradient> gradients_;
  ByRole weights_{};
  std::vector<ByRole> part_losses_;
  std::vector<GradientMass> masses_;
};

}  // namespace boscage

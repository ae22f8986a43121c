// A loss over the targets of one data set.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"
#include "loss/loss_kind.h"

namespace boscage {

class Loss {
 public:
  // `targets` holds whole columns, one after another: one for each output, or one of class codes.
  Loss(Team& team, const Dataset& data, std::string_view name, std::size_t outputs, const double* targets);

  std::size_t outputs() const { return shape_.outputs; }
  Link link() const { return kind().link; }
  const double* targets() const { return targets_; }

  // What a stored gradient, or row loss, of 1 stands for.
  double gradient_unit() const;
  double loss_unit() const;

  // The step to take, given the Newton step of one output on its own.
  double temper(double newton_step) const;

  // The constant scores with the least loss on the rows that are not held out. `is_held_out` may be null.
  std::vector<double> best_constant(Team& team, const std::uint8_t* is_held_out) const;

  // Fills `gradients` for `count` rows from `first`, and writes their losses from losses[0]. `scores` and
  // `gradients` are whole columns, like the targets.
  void evaluate(std::size_t first, std::size_t count, const double* scores, Gradient* gradients,
                float* losses) const;

 private:
  const LossKind& kind() const { return *BOSCAGE_KERNEL(loss_kind)(index_); }

  const Dataset& data_;
  const double* targets_;
  std::size_t index_ = 0;
  LossShape shape_;
};

}  // namespace boscage

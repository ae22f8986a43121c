// What each tree is grown on: which gradients, of which rows, and on which grid.
#pragma once

#include "base/random.h"
#include "boost/boost_settings.h"
#include "boost/row_state.h"
#include "data/binned_matrix.h"

namespace boscage {

struct SplitTarget {
  const Gradient* gradients;
  GradientMass mass;
};

class TargetSampler {
 public:
  TargetSampler(const Loss& loss, const BoostSettings& settings, const RowState& rows);

  // Whether one tree serves all outputs.
  bool sketches() const { return static_cast<bool>(sketch_); }
  // Whether rows are drawn by their gradients, and so are no fair sample of anything else.
  bool is_by_gradient() const { return static_cast<bool>(sampled_); }

  // The result and `out_of_bag` hold until the next draw.
  SplitTarget draw(Team& team, std::size_t output, RandomKey key);
  const std::uint8_t* out_of_bag() const { return is_out_of_bag_ ? is_out_of_bag_.data() : rows_.roles(); }

  // On the fine grid.
  RowSource source_for(SplitTarget target) const;
  // On the coarse grid, if that pays for a tree of this style. `matrix` is null with exact splits.
  RowSource source_to_search(Team& team, SplitTarget target, const BinnedMatrix* matrix,
                             const TreeSettings& style) const;

 private:
  SplitTarget sketch(Team& team, RandomKey key);
  SplitTarget sample(Team& team, SplitTarget target, RandomKey key);

  const Dataset& data_;
  const Loss& loss_;
  const RowState& rows_;
  double subsample_;
  // Each of these exists only if the settings need it.
  Buffer<std::uint8_t> is_out_of_bag_;
  Buffer<Gradient> sampled_;
  Buffer<Gradient> sketch_;
};

}  // namespace boscage

#include "boost/held_out.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/require.h"

namespace boscage {

HeldOut::HeldOut(const Loss& loss, const RowState& state, Metric metric)
    : loss_(loss), state_(state), metric_(std::move(metric)) {
  const Dataset& data = loss.data();
  for (std::size_t row = 0; state.roles() != nullptr && row < data.rows(); ++row) {
    if (state.roles()[row] == kHeldOut) rows_.push_back(row);
  }
  if (!metric_.measure) return;
  require(data.communicator().is_alone(),
          "a stopping_metric other than the loss needs all rows on one machine");
  for (std::size_t column = 0; column < loss.target_columns(); ++column) {
    for (const std::uint32_t row : rows_) targets_.push_back(loss.targets()[column * data.rows() + row]);
  }
  for (const std::uint32_t row : rows_) weights_.push_back(data.weight(row));
}

void HeldOut::copy_scores(Team& team, std::vector<double>& scores, const std::vector<bool>& is_wanted) const {
  const std::size_t outputs = loss_.outputs();
  scores.resize(rows_.size() * outputs);
  if (!is_wanted.empty() && std::ranges::count(is_wanted, true) == 0) return;
  // What a task writes stays in the cache from one output to the next.
  const std::size_t step = std::max<std::size_t>(4096 / outputs, 64);
  team.for_each(divide_up(rows_.size(), step), [&](std::size_t task, int) {
    const std::size_t last = std::min(rows_.size(), (task + 1) * step);
    for (std::size_t output = 0; output < outputs; ++output) {
      if (!is_wanted.empty() && !is_wanted[output]) continue;
      const double* const column = state_.scores(output);
      for (std::size_t at = task * step; at < last; ++at) scores[at * outputs + output] = column[rows_[at]];
    }
  });
}

std::vector<ByRole> HeldOut::judge(Team& team, bool measures) const {
  if (!metric_.measure && !metric_.higher_is_better) return state_.part_losses();
  const ByRole loss = state_.mean_losses();
  if (!metric_.measure) return {{loss.training, 1 - loss.held_out}};
  if (!measures || state_.weights().held_out == 0) return {{loss.training, 0}};
  std::vector<double> predictions;
  copy_scores(team, predictions);
  BOSCAGE_KERNEL(invert_link)(loss_.link(), predictions.data(), rows_.size(), loss_.outputs());
  const double value = metric_.measure({predictions, targets_, weights_});
  require(!std::isnan(value), "stopping_metric returned NaN");
  return {{loss.training, value}};
}

}  // namespace boscage

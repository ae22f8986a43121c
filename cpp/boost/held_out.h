// One model's held-out rows, side by side.
#pragma once

#include <cstdint>
#include <vector>

#include "boost/row_state.h"
#include "loss/metric.h"

namespace boscage {

class HeldOut {
 public:
  HeldOut(const Loss& loss, const RowState& state, Metric metric);

  bool higher_is_better() const { return metric_.higher_is_better; }

  // Their raw scores now, as rows x outputs. If `is_wanted` is given, only for those outputs.
  void copy_scores(Team& team, std::vector<double>& scores, const std::vector<bool>& is_wanted = {}) const;

  // The training loss and the stopping metric now: for each part of the loss if that is the metric, or else
  // for the whole. Without `measures`, or held-out rows, a metric that takes work is left out.
  std::vector<ByRole> judge(Team& team, bool measures) const;

 private:
  const Loss& loss_;
  const RowState& state_;
  Metric metric_;
  std::vector<std::uint32_t> rows_;
  std::vector<double> targets_;
  std::vector<double> weights_;
};

}  // namespace boscage

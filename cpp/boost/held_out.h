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

  // Their raw scores now, as rows x outputs.
  void copy_scores(Team& team, std::vector<double>& scores) const;

  // The stopping metric now.
  double judge(Team& team) const;

 private:
  const Loss& loss_;
  const RowState& state_;
  Metric metric_;
  std::vector<std::uint32_t> rows_;
  std::vector<double> targets_;
  std::vector<double> weights_;
};

}  // namespace boscage

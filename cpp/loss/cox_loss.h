#pragma once

#include "loss/loss.h"

namespace boscage {

// Cox's partial likelihood, with Breslow's rule for ties. The targets are a time, and 1 if the event was
// seen then or 0 if it was censored. Training and held-out rows have risk sets of their own.
class CoxLoss final : public Loss {
 public:
  CoxLoss(const Dataset& data, std::span<const double> targets);

  bool ignores_constants() const override { return true; }
  std::optional<ByRole> prepare_round(Team& team, const ModelRows& rows) const override;

 private:
  struct Subject {
    std::uint32_t row;
    bool is_event;
    bool is_first_at_its_time;
  };

  double evaluate_role(Role role, const ModelRows& rows) const;

  std::vector<Subject> by_time_;
};

// Harrell's C: of the pairs whose order of events is known, the weighted share in which the earlier has the
// higher risk. NaN if there are none.
double concordance(std::span<const double> risks, const double* times, const double* events,
                   const double* weights);

}  // namespace boscage

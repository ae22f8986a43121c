#include "loss/cox_loss.h"

#include <algorithm>
#include <cmath>

#include "base/buffer.h"
#include "base/natural_log.h"
#include "base/require.h"
#include "data/value_sort.h"

namespace boscage {

CoxLoss::CoxLoss(const Dataset& data, std::span<const double> targets) : Loss(data, targets, 1, Link::log) {
  require(data.communicator().is_alone(), "loss='cox' needs all rows on one machine");
  for (const std::uint32_t row : sorted_order(targets.first(data.rows()))) {
    const bool is_first = by_time_.empty() || targets[by_time_.back().row] != targets[row];
    by_time_.push_back({row, targets[data.rows() + row] != 0, is_first});
  }
}

double CoxLoss::evaluate_role(Role role, const ModelRows& rows) const {
  const std::size_t count = by_time_.size();
  const Buffer<double> hazards(count);
  const Buffer<double> at_risk(count);
  const double top = *std::max_element(rows.scores, rows.scores + count);
  for (std::size_t at = 0; at < count; ++at)
    hazards[at] = std::max(rows.scores[by_time_[at].row] - top, -300.0);
  BOSCAGE_KERNEL(invert_link)(Link::log, hazards.data(), count, 1);
  const auto weight_at = [&](std::size_t at) {
    return role_of(rows.roles, by_time_[at].row) == role ? data().weight(by_time_[at].row) : 0;
  };
  double sum = 0;
  for (std::size_t at = count; at-- > 0;) at_risk[at] = sum += weight_at(at) * hazards[at];

  // Over the events so far: the sums of weight / risk set, and of weight / risk set^2.
  double first = 0;
  double second = 0;
  double loss = 0;
  double total = 0;
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    double events = 0;
    for (; end < count && (end == begin || !by_time_[end].is_first_at_its_time); ++end) {
      const double event = by_time_[end].is_event ? weight_at(end) : 0;
      events += event;
      loss -= event * (rows.scores[by_time_[end].row] - top);
      total += weight_at(end);
    }
    if (events > 0) {
      const double share = 1 / at_risk[begin];
      first += events * share;
      second += events * share * share;
      loss += events * natural_log(at_risk[begin]);
    }
    for (std::size_t at = begin; at < end && role == kTrains; ++at) {
      const double expected = hazards[at] * first;
      const double curvature = expected - weight_at(at) * hazards[at] * hazards[at] * second;
      rows.gradients[by_time_[at].row] =
          weight_at(at) == 0 ? Gradient{}
                             : Gradient{static_cast<float>(expected - (by_time_[at].is_event ? 1 : 0)),
                                        static_cast<float>(std::max(curvature, 0.0))};
    }
  }
  return total > 0 ? loss / total : 0;
}

std::optional<ByRole> CoxLoss::prepare_round(Team& team, const ModelRows& rows) const {
  double losses[2]{};
  team.for_each(rows.roles != nullptr ? 2 : 1,
                [&](std::size_t role, int) { losses[role] = evaluate_role(static_cast<Role>(role), rows); });
  return ByRole{losses[kTrains], losses[kHeldOut]};
}

double concordance(std::span<const double> risks, const double* times, const double* events,
                   const double* weights) {
  const std::size_t count = risks.size();
  std::vector<std::size_t> ranks(count);
  const std::vector<std::uint32_t> by_risk = sorted_order(risks);
  for (std::size_t at = 0, rank = 0; at < count; ++at) {
    rank += at == 0 || risks[by_risk[at]] != risks[by_risk[at - 1]] ? 1 : 0;
    ranks[by_risk[at]] = rank;
  }
  // A Fenwick tree of the weight, by rank of risk, of those known to have outlived the current event.
  std::vector<double> later(count + 1);
  const auto weight = [&](std::uint32_t row) { return weights != nullptr ? weights[row] : 1; };
  const auto add = [&](std::uint32_t row) {
    for (std::size_t at = ranks[row]; at <= count; at += at & -at) later[at] += weight(row);
  };
  const auto up_to = [&](std::size_t rank) {
    double sum = 0;
    for (; rank > 0; rank &= rank - 1) sum += later[rank];
    return sum;
  };
  double concordant = 0;
  double comparable = 0;
  const std::vector<std::uint32_t> by_time = sorted_order({times, count});
  for (std::size_t end = count, begin = count; end > 0; end = begin) {
    while (begin > 0 && times[by_time[begin - 1]] == times[by_time[end - 1]]) --begin;
    const std::span tied(by_time.data() + begin, end - begin);
    for (const std::uint32_t row : tied) {
      if (events[row] == 0) add(row);
    }
    for (const std::uint32_t row : tied) {
      if (events[row] == 0) continue;
      concordant += weight(row) * (up_to(ranks[row] - 1) + up_to(ranks[row])) / 2;
      comparable += weight(row) * up_to(count);
    }
    for (const std::uint32_t row : tied) {
      if (events[row] != 0) add(row);
    }
  }
  return concordant / comparable;
}

}  // namespace boscage

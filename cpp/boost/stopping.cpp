#include "boost/stopping.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/natural_log.h"

namespace boscage {

Stopping::Stopping(const BoostSettings& settings, const Loss& loss, double held_out_weight,
                   bool higher_is_better)
    : settings_(settings),
      held_out_rows_(held_out_weight / loss.data().training_weight() *
                     static_cast<double>(loss.data().training_rows())),
      is_likelihood_(loss.link() == Link::logit),
      clear_gain_(2 + natural_log(static_cast<double>(loss.parts()))),
      sign_(higher_is_better ? -1 : 1) {}

void Stopping::start(std::span<const ByRole> scores, bool is_continued) {
  for (const ByRole& score : scores) parts_.push_back({{score}, 0, 0, sign_ * score.held_out});
  least_rounds_ = is_continued ? 0 : 1;
}

void Stopping::record(std::span<const ByRole> scores) {
  for (std::size_t at = 0; at < parts_.size(); ++at) parts_[at].scores.push_back(scores[at]);
  if (!stops_early()) return keep_wanted_rounds();
  keep_best_rounds(rounds() <= least_rounds_);
  note_progress(rounds() <= least_rounds_);
}

void Stopping::keep_wanted_rounds() {
  const std::vector<std::int32_t>& wanted = settings_.output_rounds;
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (at >= wanted.size() || std::cmp_less_equal(rounds(), wanted[at]))
      parts_[at].best = parts_[at].kept = rounds();
  }
  progress_round_ = rounds();
}

void Stopping::keep_best_rounds(bool forgets) {
  double gain = 0;
  for (Part& part : parts_) {
    if (forgets || badness(part, rounds()) < badness(part, part.best)) part.best = rounds();
    gain +=
        std::min(regret(part, shared_round_), clear_gain_) - std::min(regret(part, rounds()), clear_gain_);
  }
  if (parts_.size() == 1) {
    parts_[0].kept = parts_[0].best;
    return;
  }
  if (forgets || gain > 0) shared_round_ = rounds();
  // The more parts leave, the less reason there is to think the rest alike.
  const auto leaving = std::ranges::count_if(
      parts_, [&](const Part& part) { return regret(part, shared_round_) > clear_gain_; });
  const double alike =
      std::max(1 - static_cast<double>(leaving) / static_cast<double>(parts_.size() - 1), 0.0);
  for (Part& part : parts_)
    part.kept = regret(part, shared_round_) > clear_gain_ * alike * alike ? part.best : shared_round_;
}

// The log likelihood that the held-out rows lose at this round, against the part's best. A loss that is no
// likelihood is taken as a deviance whose dispersion is its least mean.
double Stopping::regret(const Part& part, std::size_t round) const {
  const double least = badness(part, part.best);
  const double excess = badness(part, round) - least;
  return excess > 0 ? held_out_rows_ * excess / (is_likelihood_ ? 1 : 2 * std::abs(least)) : 0;
}

void Stopping::note_progress(bool forgets) {
  const double tol = settings_.tol / static_cast<double>(parts_.size());
  const auto improves = [&](const Part& part) {
    const bool may_leave = part.best == rounds() && regret(part, progress_round_) > clear_gain_ / 6;
    return (part.kept == rounds() || may_leave) && badness(part, rounds()) < part.progress_badness - tol;
  };
  if (!forgets && std::ranges::none_of(parts_, improves)) return;
  progress_round_ = rounds();
  for (Part& part : parts_) part.progress_badness = badness(part, part.kept);
}

void Stopping::go_on_to(std::size_t rounds) {
  least_rounds_ = std::max(rounds, this->rounds() + 1);
  progress_round_ = this->rounds();
}

std::int64_t Stopping::patience_left() const {
  if (!stops_early()) return std::numeric_limits<std::int64_t>::max();
  return settings_.n_iter_no_change - static_cast<std::int64_t>(rounds() - progress_round_);
}

std::size_t Stopping::kept_rounds() const { return std::ranges::max_element(parts_, {}, &Part::kept)->kept; }

std::size_t Stopping::progress_round() const {
  return std::min(progress_round_, std::ranges::min_element(parts_, {}, &Part::kept)->kept);
}

std::vector<double> Stopping::held_out_metrics() const {
  return held_out_rows_ > 0 ? curve(&ByRole::held_out) : std::vector<double>();
}

// A part that ends before the model does stays at its last score.
std::vector<double> Stopping::curve(double ByRole::* role) const {
  std::vector<double> sums(rounds());
  const std::size_t longest = kept_rounds();
  for (const Part& part : parts_) {
    const std::size_t last = part.kept < longest ? part.kept : rounds();
    for (std::size_t round = 1; round <= rounds(); ++round)
      sums[round - 1] += part.scores[std::min(round, last)].*role;
  }
  return sums;
}

}  // namespace boscage

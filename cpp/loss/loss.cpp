#include "loss/loss.h"

#include <algorithm>
#include <cmath>

#include "base/fixed_point.h"
#include "base/limits.h"
#include "base/require.h"
#include "data/target_summary.h"

namespace boscage {
namespace {

// Keeps the start finite when a class has no weight.
constexpr double kLeastShare = 1e-15;

double score_of_mean(Link link, double mean) {
  if (link == Link::identity) return mean;
  if (link == Link::log) return std::log(std::max(mean, 1e-300));
  if (link == Link::softmax) return std::log(std::max(mean, kLeastShare));
  const double share = std::clamp(mean, kLeastShare, 1 - kLeastShare);
  return std::log(share / (1 - share)) * (link == Link::half_logit ? 0.5 : 1);
}

}  // namespace

Loss::Loss(Team& team, const Dataset& data, std::string_view name, std::size_t outputs, const double* targets)
    : data_(data), targets_(targets), shape_{outputs} {
  require(outputs > 0 && outputs <= kMaxOutputs, "a model has from 1 to 10,000 classes or outputs");
  for (;; ++index_) {
    require(loss_kind<Isa::baseline>(index_) != nullptr, "the loss is unknown");
    if (kind().name == name) break;
  }
  if (kind().loss_power == 0) return;
  double spread = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    const TargetSummary target = summarise_target(team, data, targets + output * data.rows());
    const double size = std::max(-target.lowest, target.highest);
    require(size <= 1e140, "y has values beyond 1e140, whose squares cannot be summed; rescale it");
    // Scores may start from zero, so residuals may be as large as the target itself.
    spread = std::max({spread, target.highest - target.lowest, size * 0x1p-40});
  }
  shape_.unit = 1 / scale_to_bits(spread, 0);
}

double Loss::gradient_unit() const { return std::pow(shape_.unit, kind().gradient_power); }

double Loss::loss_unit() const { return std::pow(shape_.unit, kind().loss_power); }

double Loss::temper(double newton_step) const {
  // Softmax scores have one degree of freedom fewer than classes, and steps taken together would overshoot
  // (Friedman, 2001).
  const auto classes = static_cast<double>(outputs());
  const double step = link() == Link::softmax ? newton_step * (classes - 1) / classes : newton_step;
  return std::clamp(step, -kind().max_step, kind().max_step);
}

std::vector<double> Loss::best_constant(Team& team, const std::uint8_t* is_held_out) const {
  std::vector<double> means;
  if (link() == Link::softmax) means = class_shares(team, data_, targets_, outputs(), is_held_out);
  while (means.size() < outputs()) {
    means.push_back(summarise_target(team, data_, targets_ + means.size() * data_.rows(), is_held_out).mean);
  }
  for (double& mean : means) mean = score_of_mean(link(), mean);
  return means;
}

void Loss::evaluate(std::size_t first, std::size_t count, const double* scores, Gradient* gradients,
                    float* losses) const {
  kind().evaluate({count, data_.rows(), targets_ + first, scores + first, gradients + first, losses}, shape_);
}

}  // namespace boscage

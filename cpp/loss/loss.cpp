#include "loss/loss.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/require.h"
#include "loss/cox_loss.h"
#include "loss/pointwise_loss.h"
#include "loss/ranking_loss.h"

namespace boscage {

double Loss::clip_step(double newton_step) const {
  // Softmax scores have one degree of freedom fewer than classes, and steps taken together would overshoot
  // (Friedman, 2001).
  const auto classes = static_cast<double>(outputs_);
  const double step = link_ == Link::softmax ? newton_step * (classes - 1) / classes : newton_step;
  // Under these links a Hessian can vanish, and a Newton step be absurd.
  const double limit = link_ == Link::log                                 ? 2
                       : link_ == Link::identity || link_ == Link::sorted ? HUGE_VAL
                                                                          : 10;
  return std::clamp(step, -limit, limit);
}

std::unique_ptr<Loss> make_loss(Team& team, const Dataset& data, const LossSettings& settings,
                                std::span<const double> targets) {
  require(settings.outputs > 0 && settings.outputs <= kMaxOutputs,
          "a model has from 1 to 10,000 classes or outputs");
  if (settings.name == "cox") return std::make_unique<CoxLoss>(data, targets);
  if (settings.name == "lambdarank")
    return std::make_unique<RankingLoss>(data, targets, settings.parameters.at(0));
  return std::make_unique<PointwiseLoss>(team, data, settings, targets);
}

}  // namespace boscage

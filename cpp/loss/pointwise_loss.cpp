#include "loss/pointwise_loss.h"

#include <algorithm>
#include <cmath>

#include "base/fixed_point.h"
#include "base/natural_log.h"
#include "base/require.h"
#include "base/round_to_bits.h"
#include "data/target_summary.h"

namespace boscage {
namespace {

// Keeps the start finite when a class has no weight.
constexpr double kLeastShare = 1e-15;

// Huber's threshold is a quantile of at most about this many residuals.
constexpr std::size_t kThresholdRows = 50'000;

double score_of_mean(Link link, double mean) {
  if (link == Link::identity || link == Link::sorted) return mean;
  if (link == Link::log) return natural_log(std::max(mean, 1e-25));
  if (link == Link::softmax) return natural_log(std::max(mean, kLeastShare));
  const double share = std::clamp(mean, kLeastShare, 1 - kLeastShare);
  return natural_log(share / (1 - share)) * (link == Link::half_logit ? 0.5 : 1);
}

std::size_t registry_index(const std::string& name) {
  for (std::size_t index = 0;; ++index) {
    const LossKind* kind = loss_kind<Isa::baseline>(index);
    require(kind != nullptr, "the loss is unknown");
    if (kind->name == name) return index;
  }
}

// One output needs no sorting.
Link link_of(const LossSettings& settings) {
  const Link link = loss_kind<Isa::baseline>(registry_index(settings.name))->link;
  return link == Link::sorted && settings.outputs == 1 ? Link::identity : link;
}

}  // namespace

PointwiseLoss::PointwiseLoss(Team& team, const Dataset& data, const LossSettings& settings,
                             std::span<const double> targets)
    : Loss(data, targets, settings.outputs, link_of(settings)),
      index_(registry_index(settings.name)),
      parameters_(settings.parameters),
      units_(outputs(), 1) {
  parameters_.resize(outputs(), parameters_.empty() ? 0.5 : parameters_.back());
  require(!refits_leaves() || data.communicator().is_alone(), "this loss needs all rows on one machine");
  for (std::size_t output = 0; link() == Link::log && outputs() > 1 && output < outputs(); ++output) {
    // A deviance grows with the size of a typical event. Dividing by that keeps each target to its share.
    const std::span values = targets.subspan(output * data.rows(), data.rows());
    std::vector<double> events(data.rows());
    std::ranges::transform(values, events.begin(), [](double value) { return value > 0 ? 1 : 0; });
    const double size =
        summarise_target(team, data, values.data()).mean / summarise_target(team, data, events.data()).mean;
    units_[output] =
        settings.name == "tweedie" ? round_to_bits(std::pow(size, 2 - parameters_[output]), 8) : size;
  }
  if (kind().loss_power == 0) return;
  for (std::size_t output = 0; output < outputs(); ++output) {
    const double* const values = targets.data() + output * data.rows();
    const TargetSummary target = summarise_target(team, data, values);
    const double size = std::max(-target.lowest, target.highest);
    require(size <= 1e140, "y has values beyond 1e140, whose squares cannot be summed; rescale it");
    // Scores may start from zero, so residuals may be as large as the target itself.
    units_[output] = 1 / scale_to_bits(std::max(target.highest - target.lowest, size * 0x1p-40), 0);
    if (outputs() == 1 || link() == Link::sorted || target.highest == target.lowest) continue;
    // Several targets are each measured by their own spread, so that none rules what they share.
    std::vector<double> deviations(data.rows());
    std::transform(values, values + data.rows(), deviations.begin(), [&](double value) {
      return std::pow(std::abs(value - target.mean) / units_[output], kind().loss_power);
    });
    const double spread = summarise_target(team, data, deviations.data()).mean;
    units_[output] *= std::max(kind().loss_power == 2 ? std::sqrt(spread) : spread, 0x1p-16);
  }
}

double PointwiseLoss::gradient_unit(std::size_t output) const {
  return std::pow(units_[output], kind().gradient_power);
}

double PointwiseLoss::loss_unit() const {
  double sum = 0;
  for (const double unit : units_) sum += std::pow(unit, kind().loss_power);
  return sum / static_cast<double>(outputs());
}

Loss::Guess PointwiseLoss::guess_constant(Team& team, const std::uint8_t* roles) const {
  std::vector<double> means;
  if (link() == Link::softmax) means = class_shares(team, data(), targets(), outputs(), roles);
  while (means.size() < outputs()) {
    means.push_back(summarise_target(team, data(), targets() + means.size() * data().rows(), roles).mean);
  }
  // For the other losses the first column of targets is on the scale of the scores.
  const bool is_best = kind().start == StartRule::mean;
  for (double& mean : means) mean = is_best ? score_of_mean(link(), mean) : mean;
  return {means, is_best};
}

std::optional<ByRole> PointwiseLoss::prepare_round(Team&, const ModelRows& rows) const {
  std::vector<Weighted> sizes;
  const std::size_t count = data().rows();
  for (const Block& block : data().blocks()) {
    // A leading run of each block is as good as a sample, and cannot fall in step with a period in the rows.
    const std::size_t taken = divide_up(block.rows, divide_up(count * outputs(), kThresholdRows));
    for (std::size_t row = block.first; row < block.first + taken; ++row) {
      if (role_of(rows.roles, row) != kTrains) continue;
      for (std::size_t at = row; at < count * outputs(); at += count) {
        sizes.push_back({std::abs(targets()[at] - rows.scores[at]) / units_[at / count], data().weight(row)});
      }
    }
  }
  double threshold = weighted_quantile(sizes, parameters_[0]);
  // When most rows are fitted exactly, a threshold of zero would stop all learning.
  if (threshold == 0) {
    std::erase_if(sizes, [](const Weighted& size) { return size.value == 0; });
    threshold = weighted_quantile(sizes, 0);
  }
  rows.shape.threshold = threshold;
  if (rows.shape.reported_threshold == 0) rows.shape.reported_threshold = threshold;
  return std::nullopt;
}

void PointwiseLoss::evaluate(std::size_t part, std::size_t first, std::size_t count, const ModelRows& rows,
                             float* losses) const {
  LossShape shape = rows.shape;
  shape.outputs /= parts();
  shape.units += part;
  shape.parameters += part;
  const std::size_t at = part * data().rows() + first;
  kind().evaluate({count, data().rows(), targets() + at, rows.scores + at, rows.gradients + at, losses},
                  shape);
}

double PointwiseLoss::refit_leaf(std::span<Weighted> residuals, std::size_t output,
                                 const LossShape& shape) const {
  if (kind().leaves == LeafRule::quantile) return weighted_quantile(residuals, parameters_[output]);
  // One step from the median (Friedman, 2001).
  const double median = weighted_quantile(residuals, 0.5);
  const double threshold = shape.threshold * units_[output];
  double sum = 0;
  double total = 0;
  for (const auto [residual, weight] : residuals) {
    sum += weight * std::clamp(residual - median, -threshold, threshold);
    total += weight;
  }
  return total > 0 ? median + sum / total : 0;
}

}  // namespace boscage

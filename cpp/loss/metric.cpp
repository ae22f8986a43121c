#include "loss/metric.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/require.h"
#include "data/value_sort.h"

namespace boscage {
namespace {

bool has_class_codes(const Judged& judged) { return judged.targets.size() < judged.predictions.size(); }

// The weighted mean of term(row, output), for the first `outputs` outputs.
template <class Term>
double mean_of(const Judged& judged, std::size_t outputs, const Term& term) {
  double sum = 0;
  double total = 0;
  for (std::size_t row = 0; row < judged.rows(); ++row) {
    for (std::size_t output = 0; output < outputs; ++output) sum += judged.weights[row] * term(row, output);
    total += judged.weights[row];
  }
  return sum / (total * static_cast<double>(outputs));
}

template <int Power>
double mean_error(const Judged& judged) {
  const std::size_t outputs = judged.outputs();
  const double mean = mean_of(judged, outputs, [&](std::size_t row, std::size_t output) {
    const double error =
        std::abs(judged.predictions[row * outputs + output] - judged.targets[output * judged.rows() + row]);
    return Power == 1 ? error : error * error;
  });
  return Power == 1 ? mean : std::sqrt(mean);
}

double accuracy(const Judged& judged) {
  const std::size_t outputs = judged.outputs();
  const bool has_codes = has_class_codes(judged);
  return mean_of(judged, has_codes ? 1 : outputs, [&](std::size_t row, std::size_t output) {
    const std::span p = judged.predictions.subspan(row * outputs, outputs);
    const auto guess = has_codes ? std::ranges::max_element(p) - p.begin() : p[output] > 0.5 ? 1 : 0;
    return static_cast<double>(guess) == judged.targets[output * judged.rows() + row] ? 1.0 : 0.0;
  });
}

// The mean over the classes or labels, each against the rest, that have rows on both sides.
double area_under_curve(const Judged& judged) {
  const std::size_t outputs = judged.outputs();
  const bool has_codes = has_class_codes(judged);
  std::vector<double> column(judged.rows());
  double sum = 0;
  int counted = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    for (std::size_t row = 0; row < judged.rows(); ++row)
      column[row] = judged.predictions[row * outputs + output];
    const std::vector<std::uint32_t> order = sorted_order(column);
    double area = 0;
    double negatives = 0;
    double positives = 0;
    for (std::size_t first = 0, last = 0; first < order.size(); first = last) {
      double tied[2]{};
      for (; last < order.size() && column[order[last]] == column[order[first]]; ++last) {
        const std::size_t row = order[last];
        const bool is_positive = has_codes ? judged.targets[row] == static_cast<double>(output)
                                           : judged.targets[output * judged.rows() + row] != 0;
        tied[is_positive ? 1 : 0] += judged.weights[row];
      }
      area += tied[1] * (negatives + tied[0] / 2);
      negatives += tied[0];
      positives += tied[1];
    }
    if (negatives == 0 || positives == 0) continue;
    sum += area / (negatives * positives);
    ++counted;
  }
  require(counted > 0, "stopping_metric='auc' needs more than one class among the validation rows");
  return sum / counted;
}

}  // namespace

Metric named_metric(std::string_view name) {
  if (name == "mae") return {mean_error<1>};
  if (name == "rmse") return {mean_error<2>};
  if (name == "accuracy") return {accuracy, true};
  if (name == "auc") return {area_under_curve, true};
  if (name == "ndcg") return {{}, true};
  require(name == "loss", "the stopping metric is unknown");
  return {};
}

}  // namespace boscage

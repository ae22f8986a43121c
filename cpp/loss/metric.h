// What early stopping may follow in place of the loss.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace boscage {

// Predictions are rows x outputs, on the target's scale. Targets are whole columns.
struct Judged {
  std::span<const double> predictions;
  std::span<const double> targets;
  std::span<const double> weights;

  std::size_t rows() const { return weights.size(); }
  std::size_t outputs() const { return predictions.size() / rows(); }
};

struct Metric {
  // Empty for the loss itself or, if higher is better, for 1 - loss.
  std::function<double(const Judged&)> measure;
  bool higher_is_better = false;
};

// "loss", "mae", "rmse", "accuracy", "auc" or "ndcg".
Metric named_metric(std::string_view name);

}  // namespace boscage

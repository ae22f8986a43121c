#include "engine/histogram_pool.h"

#include <utility>

namespace boscage {

void HistogramPool::reset() {
  for (Histogram& histogram : by_node_) release(histogram);
  by_node_.resize(1);
}

void HistogramPool::pass_down(std::int32_t parent, std::int32_t left_child) {
  by_node_.resize(left_child + 2);
  by_node_[left_child] = std::move(by_node_[parent]);
}

Histogram HistogramPool::take() {
  ++in_use_;
  if (unused_.empty())
    return {Buffer<GradientSum>(matrix_.total_bins()), Buffer<GainBound>(matrix_.sparse_features())};
  Histogram histogram = std::move(unused_.back());
  unused_.pop_back();
  return histogram;
}

void HistogramPool::release(Histogram& histogram) {
  if (!histogram.sums) return;
  --in_use_;
  unused_.push_back(std::move(histogram));
}

std::size_t HistogramPool::capacity() const {
  constexpr std::size_t kBudgetBytes = std::size_t{256} << 20;
  return kBudgetBytes / (sizeof(GradientSum) * std::max<std::size_t>(matrix_.total_bins(), 1));
}

}  // namespace boscage

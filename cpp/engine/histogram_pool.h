// The histograms of one tree's nodes, within a budget of memory.
#pragma once

#include <cstdint>
#include <vector>

#include "data/binned_matrix.h"
#include "tree/gain_bound.h"
#include "tree/gradient_sum.h"

namespace boscage {

// Running sums over the bins of each feature. A sparse feature's leave out the rows of its zero bin, so a
// partition changes them only if the smaller child has entries of it; otherwise the larger child keeps its
// parent's sums and gain bound.
struct Histogram {
  Buffer<GradientSum> sums;
  Buffer<GainBound> gain_bounds;  // by slot, for one sparse panel after another
};

// Too few entries for any split of the node or below it, or not among the tree's features. The feature's sums
// are then not kept up.
constexpr GainBound kExhausted{-1, 0};
constexpr GainBound kUnmeasured{0, -1};

constexpr bool is_exhausted(GainBound bound) { return bound.scaled_gradient < 0; }
constexpr bool is_unmeasured(GainBound bound) { return bound.root_hessian < 0; }

class HistogramPool {
 public:
  explicit HistogramPool(const BinnedMatrix& matrix) : matrix_(matrix) {}

  // Leaves a root without a histogram.
  void reset();
  // Adds two children. The left one's place holds the parent's histogram until they are searched.
  void pass_down(std::int32_t parent, std::int32_t left_child);

  Histogram& operator[](std::int32_t node) { return by_node_[node]; }
  GradientSum* sums_of(std::int32_t node, std::int32_t feature) const {
    return by_node_[node].sums.data() + matrix_.feature(feature).first_bin;
  }
  // By slot of a sparse panel.
  GainBound* bounds_of(std::int32_t node, const Panel& panel) const {
    return by_node_[node].gain_bounds.data() + panel.slots_before;
  }

  // Its contents are arbitrary.
  Histogram take();
  // Takes the memory back for reuse, if `histogram` has any.
  void release(Histogram& histogram);

  // How many histograms the budget holds.
  std::size_t capacity() const;
  bool is_over_budget() const { return in_use_ > capacity(); }

 private:
  const BinnedMatrix& matrix_;
  std::vector<Histogram> by_node_;
  std::vector<Histogram> unused_;
  std::size_t in_use_ = 0;
};

}  // namespace boscage

// Exact path-dependent SHAP values of a forest's raw scores, by user column.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/table.h"
#include "explain/plan.h"

namespace boscage {

// All features made from the same set of columns are one player. A row's values have
// the same bits in any batch, on any number of threads and on any instruction set. Safe to share among
// threads.
class Explainer {
 public:
  // Called now and then on the calling thread. It may throw to abandon the work.
  using Poll = std::function<void()>;

  explicit Explainer(std::shared_ptr<const Forest> forest) : forest_(std::move(forest)), plan_(*forest_) {}

  const Forest& forest() const { return *forest_; }

  // The cover-weighted mean of each raw score.
  const std::vector<double>& expected_values() const { return plan_.expected_values; }

  // Adds to rows x columns x outputs numbers.
  void add_shap_values(const Table& table, int threads, double* out, const Poll& poll = [] {}) const;

  // Adds to rows x columns x columns x outputs numbers. Summing over either column axis gives the SHAP
  // values.
  void add_interaction_values(const Table& table, int threads, double* out, const Poll& poll = [] {}) const;

 private:
  std::shared_ptr<const Forest> forest_;
  Plan plan_;
  mutable std::mutex pairs_mutex_;
  mutable std::vector<GroupPairs> pairs_;  // made when interactions are first asked for
};

}  // namespace boscage

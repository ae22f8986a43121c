// Deals the training rows of all workers to folds. The target only stratifies them.
#pragma once

#include <cstdint>
#include <vector>

#include "data/dataset.h"

namespace boscage {

// The rows in a queue: by class or band of the target, and then by number. A group takes one place. Every
// stretch of the queue is shared out among the folds, so that each has its share of each stratum.
class FoldDealer {
 public:
  static constexpr std::int32_t kNever = -1;

  // `classes` is 0 for a numeric target. `groups` has a number for each row, or is null.
  FoldDealer(const Dataset& data, const double* target, std::size_t classes, const std::int64_t* groups,
             std::uint64_t seed);

  // Each row's fold. Validation rows get kNever, and so does the first row of a class too small to spare it.
  std::vector<std::int32_t> folds(std::int32_t count) const;
  // Fold 0 is one place from each stretch of 1 / fraction, and all other rows get kNever.
  std::vector<std::int32_t> hold_out(double fraction) const;

 private:
  void queue_rows(const std::vector<std::int32_t>& strata);
  void queue_groups(const std::vector<std::int32_t>& strata, const std::int64_t* groups);
  void lay_out_strata(std::vector<std::int64_t> sizes);
  // Applies `fold_of` to the place of each row, except the first in a class of under `fewest` places.
  template <class FoldOf>
  std::vector<std::int32_t> deal(double fewest, const FoldOf& fold_of) const;
  std::int64_t draw(std::int64_t stretch) const;

  const Dataset& data_;
  std::size_t classes_;
  std::uint64_t seed_;
  std::vector<std::int64_t> places_;
  std::vector<std::int64_t> starts_;  // of each stratum, and then the end
};

}  // namespace boscage

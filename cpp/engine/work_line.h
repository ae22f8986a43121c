// Deals work to threads: all items are laid end to end, and the line is cut into batches.
#pragma once

#include <cstddef>
#include <vector>

namespace boscage {

// Work is counted in updates of one bin by one row. Each thread gets the same length of the line, so at most
// a few items are cut for each. A long stretch is several ever shorter batches, which others can steal.
class WorkLine {
 public:
  WorkLine(double length, std::size_t threads);

  std::size_t cuts() const { return ends_.size() - 1; }

  // Lays down the next item, and calls take(from, to, batch) for each of its pieces, with fractions of it. A
  // cut that is within `least` of the piece's start or the item's end moves there.
  template <class Take>
  void add(double work, double least, const Take& take) {
    double taken = 0;
    for (; batch_ < cuts(); ++batch_) {
      const double cut = ends_[batch_] - laid_;
      if (cut >= work - least && 2 * cut >= work + taken) break;
      if (cut - taken <= least) continue;
      take(taken / work, cut / work, batch_);
      taken = cut;
    }
    take(taken / work, 1.0, batch_);
    laid_ += work;
  }

 private:
  std::vector<double> ends_;
  std::size_t batch_ = 0;
  double laid_ = 0;
};

}  // namespace boscage

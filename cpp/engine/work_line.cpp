#include "engine/work_line.h"

#include <algorithm>

namespace boscage {
namespace {

// Less does not repay waking a thread.
constexpr double kLeastThreadWork = 6000;
// Less does not repay a further cut.
constexpr double kLeastDividedWork = 450'000;

}  // namespace

WorkLine::WorkLine(double length, std::size_t threads) {
  threads = std::clamp<std::size_t>(static_cast<std::size_t>(length / kLeastThreadWork), 1, threads);
  const double each = length / static_cast<double>(threads);
  ends_.reserve(threads);
  for (std::size_t thread = 1; thread <= threads; ++thread) {
    const double end = each * static_cast<double>(thread);
    for (double left = each; threads > 1 && left > kLeastDividedWork;) {
      left /= 3;
      ends_.push_back(end - left);
    }
    ends_.push_back(end);
  }
}

}  // namespace boscage

#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "base/communicator.h"
#include "base/team.h"

namespace boscage {

// Sums that each thread makes on its own. They are integers, so it does not matter who took which block.
template <class T>
class ThreadSums {
 public:
  ThreadSums(const Team& team, std::size_t size) : size_(size), sums_(team.size()) {}

  T* of(int thread) {
    sums_[thread].resize(size_);
    return sums_[thread].data();
  }

  std::vector<T> total(Communicator& communicator) const {
    std::vector<T> all(size_);
    for (const std::vector<T>& sums : sums_) std::ranges::transform(sums, all, all.begin(), std::plus{});
    communicator.merge(all, std::plus{});
    return all;
  }

 private:
  std::size_t size_;
  std::vector<std::vector<T>> sums_;
};

}  // namespace boscage

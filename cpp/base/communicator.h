// How the workers of one fit exchange summaries. The base class is a worker that is alone.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "base/team.h"

namespace boscage {

// Every worker makes the same calls in the same order, from the thread that runs the fit.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual bool is_alone() const { return true; }

  // Replaces each value by its sum over the workers, wrapping on overflow.
  virtual void all_reduce(std::span<std::int64_t> /*values*/) {}

  // Every worker's bytes, end to end, in the same order on all of them.
  virtual std::string all_gather(std::string bytes) { return bytes; }

  template <class T>
  std::vector<T> gather(std::vector<T> items) {
    if (is_alone()) return items;
    const std::string all =
        all_gather({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)});
    items.resize(all.size() / sizeof(T));
    if (!all.empty()) std::memcpy(static_cast<void*>(items.data()), all.data(), all.size());
    return items;
  }

  // Folds each item with the same item of the other workers.
  template <class T, class Fold>
  void merge(std::vector<T>& items, const Fold& fold) {
    if (is_alone()) return;
    const std::vector<T> all = gather(items);
    for (std::size_t at = 0; at < all.size(); ++at) {
      T& item = items[at % items.size()];
      item = at < items.size() ? all[at] : fold(item, all[at]);
    }
  }
};

// Team::for_each for tasks that use the communicator. With other workers they run in order, on this thread.
template <class Task>
void for_each_exchanging(Team& team, const Communicator& communicator, std::size_t count, const Task& task) {
  Team alone;
  (communicator.is_alone() ? team : alone).for_each(count, task);
}

}  // namespace boscage

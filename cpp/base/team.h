// The only place that runs threads.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <vector>

namespace boscage {

// The threads of one OpenMP region. The calling thread runs the serial code and hands out tasks; the others
// poll for them. There is no barrier: the caller waits only for tasks that were begun, so a thread that has
// lost its core to another process holds nobody up.
class Team {
 public:
  // A team of the calling thread alone, for work that is already one task of a larger team.
  Team() : Team(1) {}

  // Runs `body` on the calling thread, with up to `threads` threads serving it.
  static void assemble(int threads, const std::function<void(Team&)>& body);

  // Every `thread` argument is below this.
  int size() const { return static_cast<int>(shares_.size()); }

  // Calls task(index, thread) for each index below `count`, and rethrows the first exception. Not re-entrant.
  template <class Task>
  void for_each(std::size_t count, const Task& task) {
    if (count <= 1 || size() == 1) {
      for (std::size_t index = 0; index < count; ++index) task(index, 0);
      return;
    }
    distribute(count, std::cref(task));
  }

  // Calls task(index, team) for each index below `count`, side by side. Each has a team of its own, with an
  // equal share of the threads.
  void divide(std::size_t count, const std::function<void(std::size_t, Team&)>& task);

 private:
  using TaskFunction = std::function<void(std::size_t, int)>;

  // A thread's own run of tasks, next in the low half and end in the high. The same index goes to the same
  // thread from call to call, which keeps its data in that core's cache; idle threads steal.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> range{0};
  };

  explicit Team(int threads) : shares_(threads) {}
  void distribute(std::size_t count, const TaskFunction& task);
  void work(int thread);
  void serve(int thread);
  void dismiss();
  int share_of(std::size_t index, std::size_t count) const {
    return static_cast<int>(count >= shares_.size() ? 1 : (shares_.size() + count - 1 - index) / count);
  }

  std::vector<Share> shares_;
  alignas(64) std::atomic<std::uint64_t> epoch_{0};
  std::atomic<int> sharers_{0};
  std::atomic<bool> dismissed_{false};
  std::atomic<bool> failed_{false};
  const TaskFunction* task_ = nullptr;
  std::exception_ptr failure_;
  alignas(64) std::atomic<std::size_t> finished_{0};
};

// A steady clock for work that is shared out by time.
double clock_seconds();

// What OpenMP would use now: follows OMP_NUM_THREADS and threadpoolctl.
int default_thread_count();

// The processors that this thread may run on now.
int processor_count();

constexpr std::size_t divide_up(std::size_t count, std::size_t step) { return (count + step - 1) / step; }

}  // namespace boscage

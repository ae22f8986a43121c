#include "base/team.h"

#include <omp.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "base/platform.h"

namespace boscage {
namespace {

// Spins for a few microseconds, then offers the core to others, and naps through long serial stretches.
template <class Condition>
void wait_until(const Condition& is_met) {
  for (std::uint64_t polls = 0; !is_met(); ++polls) {
    if (polls < 20'000) continue;
    if (polls < 25'000) {
      std::this_thread::yield();
    } else {
      nap();
    }
  }
}

}  // namespace

void Team::assemble(int threads, const std::function<void(Team&)>& body) {
  Team team(std::max(threads, 1));
  if (team.size() == 1) {
    body(team);
    return;
  }
  const bool has_lost_pool = has_lost_openmp_pool();
  std::exception_ptr failure;
  std::vector<std::thread> outside_pool;
  const auto lead = [&] {
    try {
      for (int thread = 1; has_lost_pool && thread < threads; ++thread) {
        outside_pool.emplace_back(&Team::serve, &team, thread);
      }
      body(team);
    } catch (...) {
      failure = std::current_exception();
    }
    team.dismiss();
  };
  if (has_lost_pool) {
    lead();
    for (std::thread& thread : outside_pool) thread.join();
  } else {
#pragma omp parallel num_threads(threads)
    {
      if (const int thread = omp_get_thread_num(); thread != 0) {
        team.serve(thread);
      } else {
        lead();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void Team::divide(std::size_t count, const std::function<void(std::size_t, Team&)>& task) {
  if (count == 0) return;
  std::vector<std::unique_ptr<Team>> teams;
  for (std::size_t index = 0; index < count; ++index) teams.emplace_back(new Team(share_of(index, count)));
  // The first threads to come lead the teams, so none ever serves a team that has no leader.
  std::atomic<std::size_t> arrivals = 0;
  for_each(std::max(count, shares_.size()), [&](std::size_t, int) {
    const std::size_t place = arrivals++;
    Team& team = *teams[place % count];
    if (place >= count) return team.serve(static_cast<int>(place / count));
    try {
      task(place, team);
    } catch (...) {
      team.dismiss();
      throw;
    }
    team.dismiss();
  });
}

void Team::dismiss() {
  dismissed_ = true;
  ++epoch_;
}

void Team::distribute(std::size_t count, const TaskFunction& task) {
  const std::size_t sharers = std::min(count, shares_.size());
  task_ = &task;
  finished_.store(0, std::memory_order_relaxed);
  sharers_.store(static_cast<int>(sharers), std::memory_order_relaxed);
  for (std::size_t i = 0; i < sharers; ++i) {
    const std::uint64_t range = (count * i / sharers) | (count * (i + 1) / sharers) << 32;
    shares_[i].range.store(range, std::memory_order_release);
  }
  epoch_.fetch_add(1, std::memory_order_release);
  work(0);
  wait_until([&] { return finished_.load(std::memory_order_acquire) == count; });
  if (failure_) {
    failed_ = false;
    std::rethrow_exception(std::exchange(failure_, nullptr));
  }
}

// A late thread may arrive during a later call. That is harmless: it reads `task_` only after claiming an
// index, and the call that owns the index cannot end before the thread reports it finished.
void Team::work(int thread) {
  const int sharers = sharers_.load(std::memory_order_relaxed);
  if (thread >= sharers) return;
  std::size_t done = 0;
  for (int step = 0; step < sharers; ++step) {
    std::atomic<std::uint64_t>& range = shares_[(thread + step) % sharers].range;
    std::uint64_t seen = range.load(std::memory_order_relaxed);
    while (static_cast<std::uint32_t>(seen) < seen >> 32) {
      if (!range.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire)) continue;
      try {
        if (!failed_.load(std::memory_order_relaxed)) (*task_)(static_cast<std::uint32_t>(seen), thread);
      } catch (...) {
        if (!failed_.exchange(true)) failure_ = std::current_exception();
      }
      ++done;
      ++seen;
    }
  }
  if (done > 0) finished_.fetch_add(done, std::memory_order_release);
}

void Team::serve(int thread) {
  for (std::uint64_t seen = 0;;) {
    wait_until([&] { return epoch_.load(std::memory_order_acquire) != seen; });
    seen = epoch_.load(std::memory_order_acquire);
    if (dismissed_) return;
    work(thread);
  }
}

double clock_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int default_thread_count() { return omp_get_max_threads(); }

int processor_count() { return omp_get_num_procs(); }

}  // namespace boscage

#include "base/team.h"

#include <algorithm>

#include "check.h"

using namespace boscage;

TEST(every_task_runs_once) {
  Team::assemble(4, [](Team& team) {
    for (std::size_t call = 0; call < 2000; ++call) {
      std::vector<int> runs(call % 23);
      team.for_each(runs.size(), [&](std::size_t task, int thread) { runs[task] += thread < team.size(); });
      CHECK(std::ranges::count(runs, 1) == std::ssize(runs));
    }
  });
}

TEST(divided_teams_share_the_threads_and_run_every_task) {
  Team::assemble(5, [](Team& team) {
    for (std::size_t count = 0; count < 9; ++count) {
      std::vector<std::vector<int>> runs(count, std::vector<int>(40));
      std::atomic<std::size_t> threads = 0;
      team.divide(count, [&](std::size_t index, Team& own) {
        threads += own.size();
        own.for_each(40, [&](std::size_t task, int thread) { runs[index][task] += thread < own.size(); });
      });
      CHECK(count == 0 || threads == std::max<std::size_t>(count, 5));
      for (const std::vector<int>& each : runs) CHECK(std::ranges::count(each, 1) == 40);
    }
    CHECK_THROWS(std::bad_alloc, team.divide(2, [](std::size_t, Team&) { throw std::bad_alloc(); }));
  });
}

TEST(an_exception_reaches_the_caller) {
  const auto fail_once = [](std::size_t task, int) {
    if (task == 70) throw std::bad_alloc();
  };
  CHECK_THROWS(std::bad_alloc, Team::assemble(3, [&](Team& team) { team.for_each(100, fail_once); }));
}

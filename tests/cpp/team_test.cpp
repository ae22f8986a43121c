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

TEST(an_exception_reaches_the_caller) {
  const auto fail_once = [](std::size_t task, int) {
    if (task == 70) throw std::bad_alloc();
  };
  CHECK_THROWS(std::bad_alloc, Team::assemble(3, [&](Team& team) { team.for_each(100, fail_once); }));
}

// Stands in for base/team.cpp when BOSCAGE_SIMULATE_CORES is on; bench/cores.py builds and drives it.
//
// One real thread plays every thread of a team. Each has a clock, and the one that is furthest behind takes
// the next task, by the rules of the real team. Time is this thread's CPU time, so other processes do not
// count, and all that runs outside a task is serial, Python included.
#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <map>
#include <memory>
#include <typeindex>

#include "base/team.h"

namespace boscage {
namespace {

// Waking a pool's threads; posting tasks and hearing that they are done; claiming one, or stealing it.
constexpr double kAssembleSeconds = 20e-6;
constexpr double kHandOutSeconds = 1e-6;
constexpr double kClaimSeconds = 0.02e-6;
constexpr double kStealSeconds = 0.15e-6;

double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

// Reading the clock is a system call, which is no part of a task.
double reading_seconds() {
  std::vector<double> gaps(1001);
  for (double& gap : gaps) {
    const double before = cpu_seconds();
    gap = cpu_seconds() - before;
  }
  std::ranges::sort(gaps);
  return gaps[gaps.size() / 2];
}

const double kReadingSeconds = reading_seconds();
double clock_offset = 0;

void set_clock(double seconds) { clock_offset = seconds - cpu_seconds(); }

// The hand-outs of one place in the code.
struct Site {
  double calls = 0;
  double serial_before = 0;
  double span = 0;
  double work = 0;
};

std::map<std::type_index, Site> sites;
double serial_since = 0;

}  // namespace

double clock_seconds() { return cpu_seconds() + (clock_offset -= kReadingSeconds); }

void Team::assemble(int threads, const std::function<void(Team&)>& body) {
  Team team(std::max(threads, 1));
  if (team.size() > 1) clock_offset += kAssembleSeconds;
  body(team);
}

void Team::divide(std::size_t count, const std::function<void(std::size_t, Team&)>& task) {
  std::size_t arrivals = 0;
  for_each(count, [&](std::size_t, int) {
    Team team(share_of(arrivals, count));
    task(arrivals++, team);
  });
}

void Team::distribute(std::size_t count, const TaskFunction& task) {
  const double start = clock_seconds();
  Site& site = sites[task.target_type()];
  site.serial_before += start - serial_since;
  // Histogram tasks use `thread` only to pick zeroed scratch, which a real core keeps in its own cache. Their
  // partial sums belong to tasks, and are merged all the same.
  const bool shares_scratch = std::strstr(task.target_type().name(), "TaskBatches") != nullptr;
  const std::size_t sharers = std::min(count, shares_.size());
  std::vector<double> clocks(sharers, start);
  std::vector<std::size_t> next(sharers);
  for (std::size_t share = 0; share < sharers; ++share) next[share] = count * share / sharers;
  for (std::size_t done = 0; done < count; ++done) {
    const std::size_t thread = std::ranges::min_element(clocks) - clocks.begin();
    std::size_t share = thread;
    while (next[share] == count * (share + 1) / sharers) share = (share + 1) % sharers;
    const double begun = serial_since = clocks[thread] + (share == thread ? kClaimSeconds : kStealSeconds);
    set_clock(begun);
    task(next[share]++, shares_scratch ? 0 : static_cast<int>(thread));
    clocks[thread] = clock_seconds();
    site.work += clocks[thread] - begun;
  }
  serial_since = std::ranges::max(clocks) + kHandOutSeconds;
  site.span += serial_since - start;
  ++site.calls;
  set_clock(serial_since);
}

int default_thread_count() { return 1; }

int processor_count() { return 1; }

}  // namespace boscage

// Forgets the hand-outs so far, and returns the simulated time.
extern "C" [[gnu::visibility("default")]] double restart_simulation() {
  boscage::sites.clear();
  return boscage::serial_since = boscage::clock_seconds();
}

// Calls visit(name, calls, serial seconds before them, their seconds, their tasks' seconds) for each site.
extern "C" [[gnu::visibility("default")]] double report_simulation(void (*visit)(const char*, double, double,
                                                                                 double, double)) {
  const double now = boscage::clock_seconds();
  for (const auto& [type, site] : boscage::sites) {
    const std::unique_ptr<char, decltype(&std::free)> name(
        abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
    visit(name ? name.get() : type.name(), site.calls, site.serial_before, site.span, site.work);
  }
  return now;
}

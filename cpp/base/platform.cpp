#include "base/platform.h"

#include <omp.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <new>
#include <sstream>
#include <string>
#include <thread>

#ifdef _WIN32
#include <malloc.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace boscage {

constexpr std::size_t kLine = 64;

#ifdef _WIN32

void* allocate_lines(std::size_t bytes) {
  void* memory = _aligned_malloc(bytes + kLine, kLine);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void free_lines(void* memory) { _aligned_free(memory); }

std::size_t physical_memory_bytes() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

// Any longer sleep lasts until the next clock tick, up to 16 ms away.
void nap() { Sleep(0); }

bool has_lost_openmp_pool() { return false; }

#else

namespace {

// Linux marks a process that was forked and has not called exec since, in the ninth field of this file.
bool was_forked() {
  constexpr unsigned kForkedWithoutExec = 0x40;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));  // the second field may hold spaces
  std::string skipped;
  for (int field = 3; field < 9; ++field) fields >> skipped;
  unsigned flags = 0;
  fields >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

// Any library may have started the pool. libgomp can release it before a fork, unless that came before this
// library was loaded. LLVM's libomp keeps it, and scikit-learn turns off its own handler.
bool has_lost_pool = was_forked();

[[maybe_unused]] const int kForkHandler =
#ifdef KMP_VERSION_MAJOR
    pthread_atfork(nullptr, nullptr, [] { has_lost_pool = true; });
#else
    pthread_atfork(
        [] {
          if (!has_lost_pool) omp_pause_resource_all(omp_pause_soft);
        },
        nullptr, nullptr);
#endif

}  // namespace

void* allocate_lines(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool is_large = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePage : kLine, bytes + kLine) != 0) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // Deep nodes touch rows far apart, which costs a TLB miss each with small pages.
  if (is_large) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_lines(void* memory) { std::free(memory); }

std::size_t physical_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

bool has_lost_openmp_pool() { return has_lost_pool; }

#endif

}  // namespace boscage

#include "base/isa.h"

#include <algorithm>
#include <atomic>

namespace boscage {
namespace {

std::atomic<Isa> active{best_isa()};

}  // namespace

Isa best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Isa::baseline;
  const bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
                    __builtin_cpu_supports("avx512vbmi2");
  return wide ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa active_isa() { return active.load(std::memory_order_relaxed); }

void limit_isa(Isa highest) { active = std::min(highest, best_isa()); }

}  // namespace boscage

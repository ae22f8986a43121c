// Run-time choice among the instruction sets that the kernels (*.simd.cpp) are compiled for.
#pragma once

#include <cstdint>

namespace boscage {

// avx512 includes VBMI and VBMI2 (Ice Lake, Zen 4); earlier AVX-512 processors run avx2.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

Isa best_isa();
Isa active_isa();

// Caps the instruction set for the whole process, for tests and benchmarks.
void limit_isa(Isa highest);

template <class Kernel>
Kernel select_kernel(Kernel baseline, Kernel avx2, Kernel avx512) {
  const Isa isa = active_isa();
  return isa == Isa::avx512 ? avx512 : isa == Isa::avx2 ? avx2 : baseline;
}

}  // namespace boscage

// A kernel is declared as `template <Isa> R name(...)`, and called as `BOSCAGE_KERNEL(name)(...)`.
#ifdef __x86_64__
#define BOSCAGE_KERNEL(name) select_kernel(&name<Isa::baseline>, &name<Isa::avx2>, &name<Isa::avx512>)
#else
#define BOSCAGE_KERNEL(name) name<Isa::baseline>
#endif

// All that differs between Linux, macOS and Windows.
#pragma once

#include <cstddef>

namespace boscage {

// Aligned to a cache line, and followed by a line of slack that kernels may read past the end.
void* allocate_lines(std::size_t bytes);
void free_lines(void* memory);

std::size_t physical_memory_bytes();

// Leaves the core to others for well under a millisecond.
void nap();

// In a forked child, OpenMP would wait forever for pool threads that only the parent has.
bool has_lost_openmp_pool();

}  // namespace boscage

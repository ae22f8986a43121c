#include "base/buffer.h"

#include <sys/mman.h>

#include <new>

namespace boscage {

void* allocate_lines(std::size_t bytes) {
  constexpr std::size_t kLine = 64;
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

}  // namespace boscage

#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace boscage {

// Aligned to a cache line, and followed by a line of slack that kernels may read past the end.
void* allocate_lines(std::size_t bytes);

// An uninitialised array: its pages are first touched by the threads that fill it.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t size) : items_(static_cast<T*>(allocate_lines(size * sizeof(T)))) {}

  T* data() const { return items_.get(); }
  T& operator[](std::size_t index) const { return data()[index]; }
  explicit operator bool() const { return items_ != nullptr; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };
  std::unique_ptr<T, Free> items_;
};

}  // namespace boscage

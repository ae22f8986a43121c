#pragma once

#include <cstddef>
#include <memory>

#include "base/platform.h"

namespace boscage {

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
    void operator()(T* items) const { free_lines(items); }
  };
  std::unique_ptr<T, Free> items_;
};

}  // namespace boscage

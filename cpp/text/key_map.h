// A hash table from tokens' keys, which are below 2^63.
#pragma once

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/random.h"

namespace boscage {

template <class Value>
class KeyMap {
 public:
  // Null if the key is absent.
  const Value* find(std::uint64_t key) const {
    const Slot& slot = slots_[place(key)];
    return slot.key == kFree ? nullptr : &slot.value;
  }

  Value& operator[](std::uint64_t key) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[place(key)];
    size_ += std::exchange(slot.key, key) == kFree ? 1 : 0;
    return slot.value;
  }

  void prefetch(std::uint64_t key) const { __builtin_prefetch(&slots_[home(key)]); }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Slot& slot : slots_) {
      if (slot.key != kFree) visit(slot.key, slot.value);
    }
  }

 private:
  static constexpr std::uint64_t kFree = UINT64_MAX;
  struct Slot {
    std::uint64_t key = kFree;
    Value value{};
  };

  // The factor follows the size, or filling a table in the order of a larger one would pile the keys up.
  std::size_t home(std::uint64_t key) const { return key * factor_ >> std::countl_zero(slots_.size() - 1); }

  std::size_t place(std::uint64_t key) const {
    std::size_t at = home(key);
    while (slots_[at].key != key && slots_[at].key != kFree) at = (at + 1) & (slots_.size() - 1);
    return at;
  }

  void grow() {
    factor_ = RandomKey(factor_).bits() | 1;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.key != kFree) slots_[place(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  std::size_t size_ = 0;
  std::uint64_t factor_ = 0x9e3779b97f4a7c15;
};

}  // namespace boscage

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace boscage {

// Finds keys in constant time and without a branch: by their two halves if those are small, and otherwise by
// cuckoo hashing.
class KeyIndex {
 public:
  // The keys are distinct, and must outlive the index.
  explicit KeyIndex(std::span<const std::int64_t> keys);

  // Writes each one's place among the keys, or their number if it is none of them.
  void find(const std::int64_t* wanted, std::size_t count, std::uint32_t* places) const;

 private:
  std::uint32_t cell(std::int64_t key) const {
    const auto bits = static_cast<std::uint64_t>(key);
    return std::min<std::uint32_t>(bits >> 32, past_high_) * (past_low_ + 1) +
           std::min<std::uint32_t>(bits, past_low_);
  }
  bool insert(std::uint32_t place);
  std::uint32_t slot(std::uint64_t hash, int choice) const {
    return static_cast<std::uint32_t>(hash >> 32 * choice) * std::uint64_t{slots_.size()} >> 32;
  }
  std::uint64_t hash(std::int64_t key) const;

  std::span<const std::int64_t> keys_;
  std::uint32_t past_high_ = 0, past_low_ = 0;  // beyond the halves of every key
  std::vector<std::uint32_t> grid_;             // places, by cell; empty if the keys are hashed
  std::uint64_t seed_ = 0;
  std::vector<std::uint32_t> slots_;  // places; an empty slot has 0, which only the first key matches
};

}  // namespace boscage

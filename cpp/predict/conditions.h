// The distinct splits of some trees.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/tree.h"

namespace boscage {

// Numbers the distinct splits in the order in which they turn up.
class ConditionList {
 public:
  struct Condition {
    double threshold;  // 0 for a category split
    std::span<const std::uint32_t> set;
    std::int32_t feature;
    std::uint8_t missing_left;

    Condition(const Tree& tree, const Node& split);
    bool operator==(const Condition& other) const;
    std::uint64_t hash() const;
  };

  // Counts from 1, which keeps clear of kNever.
  std::uint32_t number(const Condition& condition);
  const Condition& operator[](std::uint32_t number) const { return conditions_[number - 1]; }
  std::uint32_t size() const { return conditions_.size(); }

 private:
  std::uint32_t& slot(const Condition& condition);

  std::vector<Condition> conditions_;
  // A hash table with linear probing. std::unordered_map would take most of the time that packing takes.
  std::vector<std::uint32_t> slots_;
};

}  // namespace boscage

// What the grower asks of an engine about a node, and what it gets back.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "base/random.h"
#include "tree/gradient_sum.h"

namespace boscage {

// The most codes that one feature can split by sets: a byte, less the bin of missing values.
constexpr int kMaxSetLevels = 255;

// The values that monotonic constraints leave to a node, in the units of SplitRule::value.
struct Bounds {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();

  bool operator==(const Bounds&) const = default;
};

struct Split {
  std::int32_t feature = -1;  // -1 if the node has no split worth making
  double gain = 0;
  GradientSum left{};
  bool missing_left = false;
  // The last bin with rows on the left, and the first on the right; 0 if only missing values are there.
  std::uint32_t last_left = 0;
  std::uint32_t first_right = 0;
  double threshold = 0;  // set by the engine when it applies the split
  std::array<std::uint32_t, kMaxSetLevels / 32 + 1> left_set{};  // category codes
  bool is_category = false;

  bool sends_left(std::uint32_t bin) const {
    if (bin == 0) return missing_left;
    return is_category ? (left_set[(bin - 1) / 32] >> (bin - 1) % 32 & 1) != 0 : bin <= last_left;
  }

  // A total order, so that the winner does not depend on which thread looked at which feature.
  bool loses_to(double other_gain, std::int32_t other_feature) const {
    return other_gain > gain || (other_gain == gain && other_feature < feature);
  }

  void keep_better(const Split& other) {
    if (other.feature >= 0 && loses_to(other.gain, other.feature)) *this = other;
  }
};

struct Search {
  std::int32_t node;
  GradientSum total;
  Bounds bounds;
  RandomKey key;
  std::span<const std::uint8_t> allowed;  // by feature; empty allows all of the tree's features
  Split best;
  // The node is searched alone and its children will not be, so its sums are needed only once.
  bool is_final = false;

  bool allows(std::int32_t feature) const { return allowed.empty() || allowed[feature] != 0; }
};

// A split to carry out. The children are nodes `left_child` and `left_child + 1`.
struct Partition {
  std::int32_t node;
  std::int32_t left_child;
  Split split;
  bool is_last;  // neither child will be searched
};

}  // namespace boscage

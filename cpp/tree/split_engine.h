// What the grower needs from whatever holds the rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.h"
#include "tree/split_rule.h"

namespace boscage {

// The root is node 0, and children are numbered in pairs from 1.
class SplitEngine {
 public:
  SplitEngine() = default;
  SplitEngine(const SplitEngine&) = delete;
  SplitEngine& operator=(const SplitEngine&) = delete;
  virtual ~SplitEngine() = default;

  // The features that have more than one value, rising.
  virtual const std::vector<std::int32_t>& usable_features() const = 0;

  // How many nodes are best partitioned at once.
  virtual std::size_t batch_size(const Team& team) const = 0;

  // Starts a tree on some of the usable features, and returns the root's sums.
  virtual GradientSum start_tree(Team& team, const SplitRule& rule,
                                 std::span<const std::int32_t> features) = 0;

  // A promise that the rest of the tree searches only these of its features.
  virtual void narrow(std::span<const std::int32_t> /*features*/) {}

  // Fills in each `best`. The nodes are the root, or children from the last call of `partition`, in order.
  virtual void search(Team& team, const SplitRule& rule, std::span<Search> searches) = 0;

  // Sends the nodes' rows to their children, and fills in each threshold.
  virtual void partition(Team& team, std::span<Partition> partitions) = 0;
};

}  // namespace boscage

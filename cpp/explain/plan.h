// A forest laid out for the SHAP kernel.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "explain/quadrature.h"
#include "explain/sweep.h"
#include "model/forest.h"

namespace boscage {

// A tree's depth times the number of players on its longest path. The kernel's scratch grows with it.
constexpr std::size_t kMaxPathSize = 4'000'000;

// The columns behind one player, which get equal shares of its credit.
using Player = std::vector<std::int32_t>;

struct PlannedTree {
  const Tree* tree;
  std::size_t first_split;
  std::size_t split_count;
  const Quadrature* quadrature;
};

// Trees that write the same outputs, and whose credits are summed before they join the result. The model
// alone decides the groups, so the order of additions does not depend on the threads or on the batch.
struct PlanGroup {
  std::int32_t output = 0;
  std::int32_t width = 1;
  std::vector<PlannedTree> trees;
  std::vector<PathSplit> splits;
  std::vector<std::int32_t> features;
  std::vector<Player> players;
  std::size_t levels = 0;       // the most in any tree
  std::size_t curve_count = 0;  // the most levels * quadrature points in any tree
};

// The pairs of players that meet on a path. Their credits follow those of the group's players.
struct GroupPairs {
  explicit GroupPairs(const PlanGroup& group);

  std::vector<std::array<std::int32_t, 2>> players;
  std::vector<Partner> partners;
  std::vector<std::size_t> partner_starts;
};

// Points into the forest and into itself.
struct Plan {
  explicit Plan(const Forest& forest);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  std::vector<PlanGroup> groups;
  std::map<int, Quadrature> quadratures;
  std::vector<double> expected_values;
};

}  // namespace boscage

// Which way each split of a tree sends rows, background rows, and mixes of the two.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

// A bit for each row of one block of the background.
__extension__ using BackgroundMask = unsigned __int128;
constexpr std::size_t kBackgroundRows = 128;

struct RowRange {
  const Table& table;
  std::size_t first;
  std::size_t count;
};

// The players are the columns, and after them the features that are too wide to mix.
struct Players {
  explicit Players(const Forest& forest);

  std::vector<std::vector<std::int32_t>> of_feature;
  std::vector<std::vector<std::int32_t>> wide_columns;  // of each player that is not a column
};

struct SplitOutcome {
  std::span<const std::int32_t> players;
  BackgroundMask background_left = 0;
  std::vector<std::uint8_t> row_left;
  // With several players: for each row and each subset of the players, the background rows that go left
  // once they have that subset's cells from the row.
  std::vector<BackgroundMask> mixes_left;
};

class SplitOutcomes {
 public:
  SplitOutcomes(const Forest& forest, const Players& players, RowRange rows, RowRange background);

  // Replaces the outcomes with those of this tree.
  void find(const Tree& tree);
  const SplitOutcome& operator[](std::size_t node) const { return outcomes_[of_node_[node]]; }

 private:
  void find_unmixed(const Tree& tree, std::span<const std::int32_t> nodes);
  void find_mixed(const Tree& tree, std::span<const std::int32_t> nodes);

  const Forest& forest_;
  const Players& players_;
  RowRange rows_, background_;
  Table mix_;
  std::vector<double> values_, cells_;
  std::vector<SplitOutcome> outcomes_;
  std::vector<std::size_t> of_node_;
};

}  // namespace boscage

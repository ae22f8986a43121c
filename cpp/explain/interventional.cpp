// A coalition takes its players' cells from the row, and the rest from a background row. Those that reach a
// leaf form cubes: the coalitions that hold `a` given players and lack `b` others. With u = a! b! / (a + b)!,
// a cube gives each of the first u / a of the leaf's value, and takes u / b from each of the others.
//
// One cube stands for all the background rows that share it, and rows that have gone the same ways so far
// share their cubes. So the cost of a further row is little more than that of adding up its credits.
#include "explain/interventional.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "base/require.h"
#include "base/team.h"
#include "explain/split_outcomes.h"

namespace boscage {
namespace {

constexpr std::size_t kMaxTileRows = 2048;
// Nodes times rows of a tile, which the outcomes of a tree's splits take memory for.
constexpr std::size_t kOutcomeBudget = 1 << 20;
// The walk is recursive.
constexpr std::size_t kMaxDepth = 2000;

// That a player is in a cube's coalitions, or is not. A cube's terms are a list, which ends at -1.
struct Term {
  std::int32_t player, earlier;
  bool is_present;
};

struct Cube {
  BackgroundMask background;
  double weight;  // u
  std::int32_t last_term;
  std::uint16_t present, absent;
};

int count_bits(BackgroundMask mask) {
  return std::popcount(static_cast<std::uint64_t>(mask)) +
         std::popcount(static_cast<std::uint64_t>(mask >> 64));
}

// Takes a tile of rows and a block of the background through trees.
class Walker {
 public:
  Walker(const Forest& forest, const Players& players, RowRange rows, RowRange background, double* out)
      : forest_(forest),
        players_(players),
        outcomes_(forest, players, rows, background),
        everyone_(~BackgroundMask{0} >> (kBackgroundRows - background.count)),
        share_(1 / static_cast<double>(background.table.rows)),
        out_(out + rows.first * forest.columns() * forest.outputs()),
        rows_(rows.count),
        credits_(forest.columns() + players.wide_columns.size()),
        uses_(credits_.size()) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  void walk(const Tree& tree) {
    tree_ = &tree;
    outcomes_.find(tree);
    levels_[0] = {{everyone_, share_, -1, 0, 0}};
    visit(0, 0, rows_, levels_[0]);
  }

 private:
  using Rows = std::span<std::uint32_t>;
  using Cubes = std::vector<Cube>;

  void visit(std::int32_t index, std::size_t depth, Rows rows, const Cubes& cubes) {
    const Node& node = tree_->nodes[index];
    if (node.is_leaf()) return credit(node, rows, cubes);
    require(depth < kMaxDepth, "a tree is too deep for SHAP values against a background");
    const SplitOutcome& split = outcomes_[index];
    for (const std::int32_t player : split.players) {
      if (uses_[player]++ == 0) path_.push_back(player);
    }
    Cubes* const sides = &levels_[2 * depth + 1];
    const auto descend = [&](Rows alike, const BackgroundMask* left) {
      if (alike.empty()) return;
      const std::size_t terms = terms_.size();
      sides[0].clear();
      sides[1].clear();
      for (const Cube& cube : cubes) divide(cube, split.players, left, sides);
      for (const std::int32_t side : {0, 1}) {
        if (!sides[side].empty()) visit(node.child + side, depth + 1, alike, sides[side]);
      }
      terms_.resize(terms);
    };
    if (split.players.size() == 1) {
      const std::size_t lefts = partition(rows, split.row_left.data());
      const BackgroundMask if_left[] = {split.background_left, everyone_},
                           if_right[] = {split.background_left, 0};
      descend(rows.first(lefts), if_left);
      descend(rows.subspan(lefts), if_right);
    } else {
      for (std::uint32_t& row : rows) descend({&row, 1}, &split.mixes_left[row << split.players.size()]);
    }
    for (const std::int32_t player : split.players) {
      if (--uses_[player] == 0) path_.pop_back();
    }
  }

  // Without a branch, which would be taken at random.
  static std::size_t partition(Rows rows, const std::uint8_t* is_left) {
    std::size_t lefts = 0;
    for (std::uint32_t& row : rows) {
      const std::uint8_t step = is_left[row];
      std::swap(row, rows[lefts]);
      lefts += step;
    }
    return lefts;
  }

  // `left[subset]` holds the background rows that go left if just that subset of the players is present.
  void divide(const Cube& cube, std::span<const std::int32_t> players, const BackgroundMask* left,
              Cubes* sides) {
    unsigned present = 0, open = 0;
    for (unsigned at = 0; at < players.size(); ++at) {
      std::int32_t term = uses_[players[at]] > 1 ? cube.last_term : -1;
      while (term >= 0 && terms_[term].player != players[at]) term = terms_[term].earlier;
      open |= unsigned{term < 0} << at;
      present |= unsigned{term >= 0 && terms_[term].is_present} << at;
    }
    settle(cube, players, present, open, left, sides);
  }

  // Sends on the background rows whose way no open player can change, and halves the cube for the others.
  void settle(Cube cube, std::span<const std::int32_t> players, unsigned present, unsigned open,
              const BackgroundMask* left, Cubes* sides) {
    BackgroundMask always = left[present], ever = always;
    for (unsigned subset = open; subset != 0; subset = (subset - 1) & open) {
      always &= left[present | subset];
      ever |= left[present | subset];
    }
    send(cube, always, sides[0]);
    send(cube, ~ever, sides[1]);
    cube.background &= ever & ~always;
    if (cube.background == 0) return;
    const int at = std::countr_zero(open);
    open &= open - 1;
    for (const bool is_present : {true, false}) {
      const Cube half = with_term(cube, players[at], is_present);
      const unsigned subset = present | unsigned{is_present} << at;
      if (open != 0) {
        settle(half, players, subset, open, left, sides);
      } else {
        send(half, left[subset], sides[0]);
        send(half, ~left[subset], sides[1]);
      }
    }
  }

  static void send(Cube cube, BackgroundMask chosen, Cubes& side) {
    cube.background &= chosen;
    if (cube.background != 0) side.push_back(cube);
  }

  Cube with_term(Cube cube, std::int32_t player, bool is_present) {
    terms_.push_back({player, cube.last_term, is_present});
    cube.last_term = static_cast<std::int32_t>(terms_.size() - 1);
    const double alike = ++(is_present ? cube.present : cube.absent);
    cube.weight *= alike / (cube.present + cube.absent);
    return cube;
  }

  void credit(const Node& leaf, Rows rows, const Cubes& cubes) {
    for (const Cube& cube : cubes) {
      const double weight = cube.weight * count_bits(cube.background);
      const double parts[] = {-weight / std::max<int>(cube.absent, 1),
                              weight / std::max<int>(cube.present, 1)};
      for (std::int32_t term = cube.last_term; term >= 0; term = terms_[term].earlier)
        credits_[terms_[term].player] += parts[terms_[term].is_present ? 1 : 0];
    }
    for (const std::int32_t player : path_) {
      const double part = std::exchange(credits_[player], 0);
      if (part == 0) continue;
      if (std::cmp_less(player, forest_.columns())) {
        deliver(leaf, rows, player, part);
        continue;
      }
      const std::vector<std::int32_t>& columns = players_.wide_columns[player - forest_.columns()];
      for (const std::int32_t column : columns)
        deliver(leaf, rows, column, part / static_cast<double>(columns.size()));
    }
  }

  void deliver(const Node& leaf, Rows rows, std::size_t column, double part) const {
    const std::size_t row_size = forest_.columns() * forest_.outputs();
    double* const cells = out_ + column * forest_.outputs() + tree_->output;
    for (std::int32_t k = 0; k < tree_->width; ++k) {
      const double value = part * tree_->leaf_values(leaf)[k];
      for (const std::uint32_t row : rows) cells[row * row_size + k] += value;
    }
  }

  const Forest& forest_;
  const Players& players_;
  const Tree* tree_ = nullptr;
  SplitOutcomes outcomes_;
  BackgroundMask everyone_;
  double share_;  // of one background row
  double* out_;
  std::vector<std::uint32_t> rows_;
  std::vector<Cubes> levels_ = std::vector<Cubes>(2 * kMaxDepth + 1);  // the root's, then two for each depth
  std::vector<Term> terms_;
  std::vector<double> credits_;
  std::vector<std::int32_t> uses_;  // by the splits of the path, for each player
  std::vector<std::int32_t> path_;  // the players that they use
};

}  // namespace

void add_interventional_values(const Forest& forest, const Table& table, const Table& background, int threads,
                               double* out, const std::function<void()>& poll) {
  require(table.columns == forest.columns() && background.columns == forest.columns(),
          "the table's columns do not match the model's");
  require(background.rows > 0, "the background has no rows");
  if (table.rows == 0) return;
  const Players players(forest);
  std::size_t nodes = 1;
  for (const Tree& tree : forest.trees()) nodes = std::max(nodes, tree.nodes.size());
  const std::size_t team_size = std::min<std::size_t>(std::max(threads, 1), table.rows);
  const std::size_t most_rows = std::clamp<std::size_t>(kOutcomeBudget / nodes, 1, kMaxTileRows);
  const std::size_t tile_rows =
      divide_up(table.rows, divide_up(table.rows, most_rows * team_size) * team_size);
  std::atomic<bool> is_abandoned = false;
  Team::assemble(static_cast<int>(team_size), [&](Team& team) {
    team.for_each(divide_up(table.rows, tile_rows), [&](std::size_t tile, int thread) {
      const RowRange rows{table, tile * tile_rows, std::min(tile_rows, table.rows - tile * tile_rows)};
      for (std::size_t first = 0; first < background.rows; first += kBackgroundRows) {
        Walker walker(forest, players, rows,
                      {background, first, std::min(kBackgroundRows, background.rows - first)}, out);
        for (std::size_t index = 0; index < forest.trees().size() && !is_abandoned; ++index) {
          try {
            if (thread == 0 && index % 16 == 0) poll();
            walker.walk(forest.trees()[index]);
          } catch (...) {
            is_abandoned = true;
            throw;
          }
        }
      }
    });
  });
}

}  // namespace boscage

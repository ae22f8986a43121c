// The SHAP kernel: one pass down and up a tree, for a tile of rows.
//
// Let each player be known with probability t. At a split, a row then takes the first branch with probability
//   p(t) = share + surprise * t / (prior + (1 - prior) t),
// where `share` is that branch's part of the cover and `prior` the product of the shares of the same player's
// earlier branches on the path. `surprise` is (1 if the row takes the branch, else 0) - share, or 0 if the
// row left the path at one of those earlier branches. A Shapley value is the integral over t in (0, 1) of the
// expected score's derivative in that player's probability (Owen's multilinear extension), so each split adds
//   the integral of reach(t) * p'(t) * (mean of first branch(t) - mean of second branch(t))
// to its player. Their sum is a polynomial of lower degree than the number of players on a path, so a short
// Gauss-Legendre rule is exact. Nothing is divided by a cover.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"

namespace boscage {

struct Tree;

// Tiles are padded to whole vectors of the widest instruction set.
constexpr std::size_t kRowStep = 8;

// A tree's splits are stored in pre-order. If just one branch is a leaf, it is the second.
// An edge is named by its place on the current path: 2 * (depth of the node that it enters) + branch.
// The root is entered by edge 0, which every row follows.
struct PathSplit {
  double threshold;
  double share;
  double prior;
  std::int32_t node;          // in the forest's tree
  std::int32_t feature;       // a line of Sweep::features
  std::int32_t player;        // a line of Sweep::credits
  std::int32_t edge;          // the one that enters this split
  std::int32_t earlier_edge;  // the last one above that belongs to the same player, or 0
  std::int32_t leaves[2];     // for a branch that is a leaf, its place among the leaf values
  std::int32_t closes;        // how many ancestors are complete after this split
  std::uint8_t subtrees;      // branches that are not leaves
  bool right_first;
  bool missing_left;
  bool categorical;
};

// Another player above a split.
struct Partner {
  std::int32_t edge;  // its last on the path
  std::int32_t pair;  // a line of Sweep::credits
};

// A line is `stride` numbers, one for each row of the tile.
struct Sweep {
  const Tree* tree;
  const PathSplit* splits;
  std::size_t split_count;
  const double* leaf_values;  // of one output, `width` apart
  std::size_t width;
  const double* points;
  const double* weights;
  int point_count;
  // Both null unless interactions are wanted. Split i has the partners from partner_starts[i] to [i + 1].
  const Partner* partners;
  const std::size_t* partner_starts;

  std::size_t rows;
  std::size_t stride;
  const double* features;
  double* credits;  // added to

  // Scratch, for a tree with `levels` levels of nodes.
  double* curves;               // 2 * levels * point_count lines
  double* surprises;            // levels lines
  std::int64_t* on_path;        // 2 * levels lines
  double* factors;              // 4 * levels * point_count numbers
  const PathSplit** ancestors;  // levels
};

template <Isa>
void sweep_tree(const Sweep& sweep);

// Writes all ones for each row that goes left, and zero for the others. Not a kernel, so it may use Tree.
void route_categories(const Tree& tree, std::int32_t node, const double* values, std::size_t rows,
                      std::int64_t* goes_left);

}  // namespace boscage

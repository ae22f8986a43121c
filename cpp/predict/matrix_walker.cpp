#include "predict/matrix_walker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/round_down.h"
#include "base/team.h"

namespace boscage {
namespace {

constexpr std::size_t kLineBytes = 64;
constexpr std::size_t kTileRows = 32;  // Half as many if their lines would overflow a first-level cache.
constexpr std::size_t kCacheLines = 640;
constexpr double kLikely = 0.3;  // reads of a line by a mean row, from which it is fetched ahead

// The threshold that -x passes exactly when x fails this one.
template <class T>
T mirrored(T threshold) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  return threshold == kInfinity ? std::numeric_limits<T>::quiet_NaN()
                                : std::nextafter(-threshold, -kInfinity);
}

}  // namespace

template <class T>
MatrixWalker<T>::MatrixWalker(const Forest& forest, std::span<const Tree> trees)
    : outputs_(forest.outputs()),
      trees_(number_steps(trees)),
      steps_(step_count(trees_)),
      columns_(steps_.size()),
      first_values_(steps_.size()) {
  std::vector<double> reads(divide_up(forest.columns() * sizeof(T), kLineBytes));  // by line, for a mean row
  for (const SteppedTree& stepped : trees_) {
    const Tree& tree = *stepped.tree;
    row_cost_ += tree_cost(stepped.height, tree.width);
    for (std::uint32_t at = stepped.root; at < stepped.end(); ++at) {
      const Node& node = tree.nodes[at - stepped.root];
      Step& step = steps_[at];
      if (node.is_leaf()) {
        step = {std::numeric_limits<T>::quiet_NaN(), at ^ 1};
        first_values_[at] = *tree.leaf_values(node);
        continue;
      }
      const std::uint32_t column = forest.features()[node.feature].columns[0];
      const std::uint32_t left = stepped.root + node.child;
      const T threshold = round_down<T>(node.threshold);
      step = node.missing_left != 0 ? Step{mirrored(threshold), Step::kMirrored + left + 1}
                                    : Step{threshold, left};
      // A leaf reads its parent's cell again, which is in the cache.
      columns_[at] = columns_[left] = columns_[left + 1] = column;
      reads[column * sizeof(T) / kLineBytes] += node.cover / tree.nodes[0].cover;
    }
  }
  for (std::size_t line = 0; line < reads.size(); ++line) {
    if (reads[line] >= kLikely) lines_.push_back(line * kLineBytes);
  }
}

template <class T>
void MatrixWalker<T>::add(const Table& table, std::size_t first, std::size_t count, double* scores) const {
  const std::size_t tile_rows = lines_.size() * kTileRows <= kCacheLines ? kTileRows : kTileRows / 2;
  for (std::size_t done = 0; done < count;) {
    const std::size_t rest = count - done;
    const std::size_t rows = rest < kWalkLanes ? 1 : std::min(tile_rows, rest - rest % kWalkLanes);
    add_tile(table, first + done, rows, scores + done * outputs_);
    done += rows;
  }
}

// `count` is a multiple of kWalkLanes, or a single row that then fills all lanes.
template <class T>
void MatrixWalker<T>::add_tile(const Table& table, std::size_t first, std::size_t count,
                               double* scores) const {
  const Strided& matrix = table.dense[0];
  const auto row_at = [&](std::size_t row) {
    return matrix.data + static_cast<std::ptrdiff_t>(row) * matrix.stride;
  };
  typename Step::Number leaves[kTileRows];
  const MatrixWalk<T> walk{steps_.data(),
                           columns_.data(),
                           row_at(first),
                           count == 1 ? 0 : matrix.stride,
                           static_cast<std::ptrdiff_t>(std::max(count, kWalkLanes)),
                           leaves};
  // Each tree fetches its share of the next tile.
  const std::size_t next_rows = std::min(count, table.rows - first - count);
  std::size_t fetched = 0;
  std::size_t trees = 0;
  for (const SteppedTree& tree : trees_) {
    for (++trees; fetched * trees_.size() < trees * next_rows; ++fetched) {
      for (const std::size_t line : lines_) __builtin_prefetch(row_at(first + count + fetched) + line);
    }
    if constexpr (std::is_same_v<T, float>) {
      BOSCAGE_KERNEL(walk_floats)(walk, tree.root, tree.height);
    } else {
      BOSCAGE_KERNEL(walk_doubles)(walk, tree.root, tree.height);
    }
    if (tree.width > 1) {
      for (std::size_t row = 0; row < count; ++row) tree.add_leaf(leaves[row], scores + row * outputs_);
      continue;
    }
#pragma GCC unroll 4
    for (std::size_t row = 0; row < count; ++row)
      scores[row * outputs_ + tree.output] += first_values_[leaves[row]];
  }
}

template class MatrixWalker<float>;
template class MatrixWalker<double>;

}  // namespace boscage

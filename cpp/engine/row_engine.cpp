#include "engine/row_engine.h"

#include <algorithm>
#include <numeric>

namespace boscage {
namespace {

// Every path has an entry in a table.
constexpr std::int32_t kLongestPath = 10;

}  // namespace

RowEngine::RowEngine(const Dataset& data) : data_(data), order_(data.rows()) {}

Cell RowEngine::reset_rows(Team& team, const TreeSettings& settings) {
  const bool has_paths = settings.symmetric && settings.max_depth <= kLongestPath;
  levels_.clear();
  node_of_path_.assign(has_paths ? 1 : 0, 0);
  const std::vector<Block>& blocks = data_.blocks();
  shares_.resize(std::max(shares_.size(), blocks.size()));
  std::vector<Cell> sums(blocks.size());
  team.for_each(blocks.size(), [&](std::size_t block, int) {
    const std::size_t first = blocks[block].first;
    const auto count = static_cast<std::uint16_t>(blocks[block].rows);
    std::iota(order(block), order(block) + count, std::uint16_t{0});
    std::uint16_t counted = count;
    if (source_.is_passenger != nullptr) {
      std::uint16_t spare[kBlockRows + 8];
      counted =
          BOSCAGE_KERNEL(partition_rows)(order(block), count, {source_.is_passenger + first, 0, 0}, spare);
    }
    share(0, block) = {{0, counted}, {counted, has_paths ? counted : count}};
    sums[block] = BOSCAGE_KERNEL(sum_rows)(order(block), counted, first, source_);
  });
  const Cell local = std::accumulate(sums.begin(), sums.end(), Cell{});
  std::int64_t total[] = {local.gradient, local.packed};
  data_.communicator().all_reduce(total);
  nodes_.assign(1, {{total[0], total[1]}, true});
  last_divisions_.clear();
  return nodes_[0].total;
}

void RowEngine::divide_block(const Division& division, std::size_t block) {
  const Share parent = share(division.node, block);
  Share& left = share(division.left_child, block) = parent;
  Share& right = share(division.left_child + 1, block) = parent;
  if (parent.counted.begin == parent.counted.end && parent.passengers.begin == parent.passengers.end) return;
  std::uint8_t scratch[kBlockRows];
  std::uint16_t spare[kBlockRows + 8];
  const ByteTest test =
      route(division.split, block, rows(block, parent.counted), rows(block, parent.passengers), scratch);
  for (Range Share::* const run : {&Share::counted, &Share::passengers}) {
    const auto [begin, end] = parent.*run;
    if (begin == end) continue;
    (left.*run).end = (right.*run).begin =
        begin + BOSCAGE_KERNEL(partition_rows)(order(block) + begin, end - begin, test, spare);
  }
}

void RowEngine::add_level(std::span<const Division> level) {
  levels_.push_back(level[0].split);
  std::vector<std::int32_t> left_child(nodes_.size());
  for (const Division& division : level) left_child[division.node] = division.left_child;
  node_of_path_.resize(2 * node_of_path_.size());
  for (std::size_t path = node_of_path_.size(); path-- > 0;) {
    const std::int32_t node = node_of_path_[path / 2];
    node_of_path_[path] = left_child[node] == 0 ? node : left_child[node] + static_cast<int>(path % 2);
  }
}

void RowEngine::divide_rows(Team& team, std::span<const Division> divisions) {
  if (!node_of_path_.empty()) add_level(divisions);
  std::vector<const Division*> moving;
  moving.reserve(divisions.size());
  std::int64_t moving_rows = 0;
  for (const Division& division : divisions) {
    const Cell total = nodes_[division.node].total;
    nodes_[division.node].is_open_leaf = false;
    nodes_.push_back({division.split.left, !division.is_last});
    nodes_.push_back({total - division.split.left, !division.is_last});
    if (division.is_last) {
      last_divisions_.push_back(division);
    } else {
      moving.push_back(&division);
      moving_rows += source_.quantizer.rows(total);
    }
  }
  if (moving.empty()) return;
  const std::size_t blocks = data_.blocks().size();
  if (shares_.size() < nodes_.size() * blocks) shares_.resize(2 * nodes_.size() * blocks);
  // Tasks are runs of (block, division) pairs, each worth some microseconds.
  const std::size_t pairs = blocks * moving.size();
  const std::size_t tasks = std::min<std::size_t>(pairs, 1 + (moving_rows + 64 * pairs) / 4096);
  team.for_each(tasks, [&](std::size_t task, int) {
    for (std::size_t pair = pairs * task / tasks; pair < pairs * (task + 1) / tasks; ++pair) {
      divide_block(*moving[pair % moving.size()], pair / moving.size());
    }
  });
}

void RowEngine::label_by_paths(std::size_t block, const std::vector<std::uint32_t>& leaf_of_node,
                               std::uint32_t* leaf_of) const {
  const Rows all(order(block), data_.blocks()[block].rows);
  std::uint16_t paths[kBlockRows];
  std::fill_n(paths, all.size(), 0);
  std::uint8_t scratch[kBlockRows];
  for (const Split& split : levels_)
    BOSCAGE_KERNEL(extend_paths)(route(split, block, all, {}, scratch), all.size(), paths);
  std::uint32_t leaf_of_path[1 << kLongestPath];
  std::ranges::transform(node_of_path_, leaf_of_path, [&](std::int32_t node) { return leaf_of_node[node]; });
#pragma GCC unroll 4
  for (std::size_t row = 0; row < all.size(); ++row) leaf_of[row] = leaf_of_path[paths[row]];
}

void RowEngine::label_block(std::size_t block, const std::vector<std::uint32_t>& leaf_of_node,
                            std::uint32_t* leaf_of) const {
  if (!node_of_path_.empty()) {
    label_by_paths(block, leaf_of_node, leaf_of);
    return;
  }
  for (std::int32_t node = 0; node < std::ssize(nodes_); ++node) {
    if (!nodes_[node].is_open_leaf) continue;
    const std::uint32_t leaf = leaf_of_node[node];
    for (const Range range : {share(node, block).counted, share(node, block).passengers}) {
#pragma GCC unroll 4
      for (const std::uint16_t row : rows(block, range)) leaf_of[row] = leaf;
    }
  }
  std::uint8_t scratch[kBlockRows];
  for (const Division& division : last_divisions_) {
    const Rows counted = rows(block, share(division.node, block).counted);
    const Rows passengers = rows(block, share(division.node, block).passengers);
    if (counted.empty() && passengers.empty()) continue;
    const ByteTest test = route(division.split, block, counted, passengers, scratch);
    for (const Rows run : {counted, passengers}) {
      BOSCAGE_KERNEL(label_rows)(run.data(), run.size(), test, leaf_of_node[division.left_child],
                                 leaf_of_node[division.left_child + 1], leaf_of);
    }
  }
}

}  // namespace boscage

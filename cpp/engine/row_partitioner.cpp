#include "engine/row_partitioner.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace boscage {
namespace {

// Every path has an entry in a table.
constexpr std::int32_t kLongestPath = 10;

}  // namespace

RowPartitioner::RowPartitioner(const Dataset& data, Router route, bool joins_blocks)
    : data_(data),
      route_(std::move(route)),
      joins_blocks_(joins_blocks),
      groups_(data.blocks()),
      order_(data.rows()) {}

GradientSum RowPartitioner::reset(Team& team, const TreeSettings& settings) {
  const bool has_paths = settings.symmetric && settings.max_depth <= kLongestPath;
  levels_.clear();
  node_of_path_.assign(has_paths ? 1 : 0, 0);
  if (joins_blocks_) groups_ = BlockGroups(data_.blocks(), team.size());
  shares_.resize(groups_.size(), std::vector<Share>(128));
  std::vector<GradientSum> sums(groups_.size());
  team.for_each(groups_.size(), [&](std::size_t group, int) {
    const std::size_t first = groups_.first_row(group);
    const auto count = static_cast<std::uint16_t>(groups_.rows(group));
    std::iota(order(group), order(group) + count, std::uint16_t{0});
    std::uint16_t counted = count;
    if (source_.is_out_of_bag != nullptr) {
      std::uint16_t spare[kBlockRows + kSpareRows];
      counted =
          BOSCAGE_KERNEL(partition_rows)(order(group), count, {source_.is_out_of_bag + first, 0, 0}, spare);
    }
    share(0, group) = {{0, counted}, {counted, has_paths ? counted : count}};
    sums[group] = BOSCAGE_KERNEL(sum_rows)(first, count, source_);
  });
  const GradientSum local = std::accumulate(sums.begin(), sums.end(), GradientSum{});
  std::int64_t total[] = {local.gradient, local.packed};
  data_.communicator().all_reduce(total);
  nodes_.assign(1, {{total[0], total[1]}, true});
  last_partitions_.clear();
  return nodes_[0].total;
}

void RowPartitioner::partition_group(const Partition& partition, std::size_t group) {
  const Share parent = share(partition.node, group);
  Share& left = share(partition.left_child, group) = parent;
  Share& right = share(partition.left_child + 1, group) = parent;
  if (parent.counted.begin == parent.counted.end && parent.out_of_bag.begin == parent.out_of_bag.end) return;
  std::uint8_t scratch[kBlockRows];
  std::uint16_t spare[kBlockRows + kSpareRows];
  const ByteTest test =
      route(partition.split, group, rows(group, parent.counted), rows(group, parent.out_of_bag), scratch);
  for (Range Share::* const run : {&Share::counted, &Share::out_of_bag}) {
    const auto [begin, end] = parent.*run;
    if (begin == end) continue;
    (left.*run).end = (right.*run).begin =
        begin + BOSCAGE_KERNEL(partition_rows)(order(group) + begin, end - begin, test, spare);
  }
}

void RowPartitioner::add_level(std::span<const Partition> level) {
  levels_.push_back(level[0].split);
  std::vector<std::int32_t> left_child(nodes_.size());
  for (const Partition& partition : level) left_child[partition.node] = partition.left_child;
  node_of_path_.resize(2 * node_of_path_.size());
  for (std::size_t path = node_of_path_.size(); path-- > 0;) {
    const std::int32_t node = node_of_path_[path / 2];
    node_of_path_[path] = left_child[node] == 0 ? node : left_child[node] + static_cast<int>(path % 2);
  }
}

void RowPartitioner::partition(Team& team, std::span<const Partition> partitions) {
  if (!node_of_path_.empty()) add_level(partitions);
  std::vector<const Partition*> moving;
  moving.reserve(partitions.size());
  std::int64_t moving_rows = 0;
  for (const Partition& partition : partitions) {
    const GradientSum total = nodes_[partition.node].total;
    nodes_[partition.node].is_open_leaf = false;
    nodes_.push_back({partition.split.left, !partition.is_last});
    nodes_.push_back({total - partition.split.left, !partition.is_last});
    if (partition.is_last) {
      last_partitions_.push_back(partition);
    } else {
      moving.push_back(&partition);
      moving_rows += source_.quantizer.rows(total);
    }
  }
  if (moving.empty()) return;
  for (std::vector<Share>& own : shares_) {
    if (own.size() < nodes_.size()) own.resize(2 * nodes_.size());
  }
  // Tasks are runs of (group, partition) pairs, each worth a microsecond or more.
  const std::size_t pairs = groups_.size() * moving.size();
  const auto threads = static_cast<std::size_t>(team.size());
  std::size_t tasks = std::min<std::size_t>({pairs, 1 + (moving_rows + 128 * pairs) / 2048, 8 * threads});
  if (tasks > threads) tasks -= tasks % threads;
  team.for_each(tasks, [&](std::size_t task, int) {
    for (std::size_t pair = pairs * task / tasks; pair < pairs * (task + 1) / tasks; ++pair) {
      partition_group(*moving[pair % moving.size()], pair / moving.size());
    }
  });
}

void RowPartitioner::label_by_paths(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                                    std::uint32_t* leaf_of) const {
  const BlockRows all(order(group), groups_.rows(group));
  std::uint16_t paths[kBlockRows];
  std::fill_n(paths, all.size(), 0);
  std::uint8_t scratch[kBlockRows];
  for (const Split& split : levels_)
    BOSCAGE_KERNEL(extend_paths)(route(split, group, all, {}, scratch), all.size(), paths);
  std::uint32_t leaf_of_path[1 << kLongestPath];
  std::ranges::transform(node_of_path_, leaf_of_path, [&](std::int32_t node) { return leaf_of_node[node]; });
#pragma GCC unroll 4
  for (std::size_t row = 0; row < all.size(); ++row) leaf_of[row] = leaf_of_path[paths[row]];
}

void RowPartitioner::label_group(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                                 std::uint32_t* leaf_of) const {
  if (!node_of_path_.empty()) {
    label_by_paths(group, leaf_of_node, leaf_of);
    return;
  }
  for (std::int32_t node = 0; node < std::ssize(nodes_); ++node) {
    if (!nodes_[node].is_open_leaf) continue;
    const std::uint32_t leaf = leaf_of_node[node];
    for (const Range range : {share(node, group).counted, share(node, group).out_of_bag}) {
#pragma GCC unroll 4
      for (const std::uint16_t row : rows(group, range)) leaf_of[row] = leaf;
    }
  }
  std::uint8_t scratch[kBlockRows];
  for (const Partition& partition : last_partitions_) {
    const BlockRows counted = rows(group, share(partition.node, group).counted);
    const BlockRows out_of_bag = rows(group, share(partition.node, group).out_of_bag);
    if (counted.empty() && out_of_bag.empty()) continue;
    const ByteTest test = route(partition.split, group, counted, out_of_bag, scratch);
    for (const BlockRows run : {counted, out_of_bag}) {
      BOSCAGE_KERNEL(label_rows)(run.data(), run.size(), test, leaf_of_node[partition.left_child],
                                 leaf_of_node[partition.left_child + 1], leaf_of);
    }
  }
}

}  // namespace boscage

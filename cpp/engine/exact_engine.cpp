#include "engine/exact_engine.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/require.h"

namespace boscage {
namespace {

void place_threshold(const RankedFeature& feature, Split& split) {
  const std::vector<ValueGroup>& values = feature.values;
  const auto between = [&](std::uint32_t left, std::uint32_t right) {
    return feature.rounding.threshold_between(values[left - 1].highest, values[right - 1].lowest);
  };
  split.threshold = split.first_right == 0 ? std::numeric_limits<double>::infinity()
                                           : between(split.last_left, split.first_right);
  // Other nodes' and out-of-bag rows may have values inside the gap. The threshold keeps clear of those too.
  split.last_left =
      std::ranges::upper_bound(values, split.threshold, {}, &ValueGroup::lowest) - values.begin();
  if (split.first_right != 0 &&
      (feature.rounding.is_computed || split.threshold < values[split.last_left - 1].highest))
    split.threshold = between(split.last_left, split.last_left + 1);
}

}  // namespace

ExactEngine::ExactEngine(const Dataset& data, const RankedMatrix& matrix)
    : matrix_(matrix),
      rows_(data, std::bind_front(&ExactEngine::route, this), true),
      sorted_(data.rows() * matrix.usable_features().size()),
      gradients_(data.rows()),
      goes_right_(data.rows()) {}

void ExactEngine::prepare_scratch(const Team& team) {
  const std::size_t size = rows_.data().rows() + 2;
  while (std::ssize(scratch_) < team.size()) {
    scratch_.push_back(
        {Buffer<GradientSum>(size), Buffer<std::uint32_t>(size), Buffer<RankedRow>(size), {}, {}});
  }
}

std::span<RankedRow> ExactEngine::rows_of(std::int32_t node, std::size_t position) const {
  return {sorted_.data() + position * rows_.data().rows() + starts_[node],
          static_cast<std::size_t>(rows_.count(node))};
}

GradientSum ExactEngine::start_tree(Team& team, const SplitRule& rule,
                                    std::span<const std::int32_t> features) {
  require(!rule.settings().symmetric, "symmetric trees need histograms: max_bins cannot be None");
  prepare_scratch(team);
  features_.assign(features.begin(), features.end());
  starts_.assign(1, 0);
  const GradientSum root = rows_.reset(team, rule.settings());
  team.for_each(rows_.data().blocks().size(), [&](std::size_t index, int thread) {
    const Block& block = rows_.data().blocks()[index];
    std::uint32_t* rows = scratch_[thread].ranks.data();
    std::iota(rows, rows + block.rows, block.first);
    BOSCAGE_KERNEL(quantize_rows)(rows, block.rows, rows_.source(), gradients_.data() + block.first);
  });
  team.for_each(features_.size(), [&](std::size_t position, int) {
    const std::vector<RankedRow>& all = matrix_.feature(features_[position]).sorted;
    RankedRow* to = rows_of(0, position).data();
    const std::uint8_t* is_out_of_bag = rows_.source().is_out_of_bag;
    if (is_out_of_bag == nullptr) {
      std::ranges::copy(all, to);
      return;
    }
    for (const RankedRow entry : all) {
      *to = entry;
      to += static_cast<int>(is_out_of_bag[entry.row] == 0);
    }
  });
  return root;
}

Candidates ExactEngine::sum_by_rank(std::span<const RankedRow> rows, bool needs_weights,
                                    Scratch& scratch) const {
  GradientSum* const sums = scratch.sums.data();
  std::uint32_t* const ranks = scratch.ranks.data();
  const GradientSum* const gradients = gradients_.data();
  GradientSum running = sums[0] = {};
  std::uint32_t rank = ranks[0] = 0;
  std::size_t at = 0;
  for (const RankedRow entry : rows) {
    at += static_cast<std::size_t>(entry.rank != rank);
    sums[at] = running += gradients[entry.row];
    ranks[at] = rank = entry.rank;
  }
  if (!needs_weights) return {sums, at + 1, ranks};
  scratch.weights.assign(at + 1, 0);
  std::size_t place = 0;
  for (const RankedRow entry : rows) {
    place += static_cast<std::size_t>(entry.rank != ranks[place]);
    scratch.weights[place] += rows_.data().weight(entry.row);
  }
  std::partial_sum(scratch.weights.begin(), scratch.weights.end(), scratch.weights.begin());
  return {sums, at + 1, ranks, scratch.weights.data()};
}

void ExactEngine::search(Team& team, const SplitRule& rule, std::span<Search> searches) {
  std::vector<std::vector<Split>> best(team.size(), std::vector<Split>(searches.size()));
  team.for_each(features_.size(), [&](std::size_t position, int thread) {
    const std::int32_t feature = features_[position];
    Scratch& scratch = scratch_[thread];
    for (std::size_t at = 0; at < searches.size(); ++at) {
      if (!searches[at].allows(feature)) continue;
      const Candidates candidates =
          sum_by_rank(rows_of(searches[at].node, position), rule.needs_weights(), scratch);
      rule.consider(searches[at], feature, candidates, scratch.split, best[thread][at]);
    }
  });
  for (const std::vector<Split>& found : best) {
    for (std::size_t at = 0; at < searches.size(); ++at) searches[at].best.keep_better(found[at]);
  }
}

void ExactEngine::partition(Team& team, std::span<Partition> partitions) {
  std::vector<const Partition*> moving;
  for (Partition& partition : partitions) {
    Split& split = partition.split;
    if (!split.is_category) place_threshold(matrix_.feature(split.feature), split);
    const std::size_t start = starts_[partition.node];
    starts_.insert(starts_.end(), {start, start + rows_.source().quantizer.rows(split.left)});
    if (!partition.is_last) moving.push_back(&partition);
  }
  rows_.partition(team, partitions);
  if (moving.empty()) return;
  team.for_each(rows_.groups().size(), [&](std::size_t group, int) {
    std::uint8_t* const goes_right = goes_right_.data() + rows_.groups().first_row(group);
    for (const Partition* partition : moving) {
      for (const std::uint8_t side : {0, 1}) {
        for (const std::uint16_t row : rows_.counted(partition->left_child + side, group))
          goes_right[row] = side;
      }
    }
  });
  team.for_each(features_.size(), [&](std::size_t position, int thread) {
    RankedRow* const spare = scratch_[thread].spare.data();
    const std::uint8_t* const goes_right = goes_right_.data();
    for (const Partition* partition : moving) {
      const std::span<RankedRow> rows = rows_of(partition->node, position);
      RankedRow* left = rows.data();
      RankedRow* right = spare;
      for (const RankedRow entry : rows) {
        const int side = goes_right[entry.row];
        *left = *right = entry;
        left += 1 - side;
        right += side;
      }
      std::copy(spare, right, left);
    }
  });
}

ByteTest ExactEngine::route(const Split& split, std::size_t block, BlockRows counted, BlockRows out_of_bag,
                            std::uint8_t* scratch) const {
  const std::uint32_t* ranks =
      matrix_.feature(split.feature).ranks.data() + rows_.data().blocks()[block].first;
  return route_each(counted, out_of_bag, scratch,
                    [&](std::uint16_t row) { return split.sends_left(ranks[row]); });
}

}  // namespace boscage

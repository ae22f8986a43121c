#include "boost/leaf_rows.h"

#include <algorithm>
#include <utility>

#include "boost/thread_sums.h"

namespace boscage {
namespace {

// Out-of-bag rows go to a spare leaf, after the others.
void label_counted(const LeafRows& rows, const Block& block, std::uint32_t* __restrict leaf_of) {
  std::copy_n(rows.leaf_of + block.first, block.rows, leaf_of);
  if (rows.is_out_of_bag == nullptr) return;
  const std::uint8_t* const is_out_of_bag = rows.is_out_of_bag + block.first;
  const auto spare = static_cast<std::uint32_t>(rows.leaves);
  for (std::size_t row = 0; row < block.rows; ++row)
    leaf_of[row] = is_out_of_bag[row] != 0 ? spare : leaf_of[row];
}

std::vector<std::uint32_t> count_by_leaf(std::span<const std::uint32_t> leaf_of, std::size_t leaves) {
  std::vector<std::uint32_t> counts(leaves);
  for (const std::uint32_t leaf : leaf_of) ++counts[leaf];
  return counts;
}

}  // namespace

std::vector<GradientSum> sum_leaves(Team& team, const Dataset& data, const LeafRows& rows,
                                    std::span<const RowSource> sources) {
  ThreadSums<GradientSum> sums(team, rows.leaves * sources.size());
  team.for_each(data.blocks().size(), [&](std::size_t index, int thread) {
    const Block& block = data.blocks()[index];
    if (block.is_validation) return;
    for (std::size_t at = 0; at < sources.size(); ++at) {
      BOSCAGE_KERNEL(add_by_leaf)({rows.leaf_of, rows.is_out_of_bag, block.first, block.rows}, sources[at],
                                  sums.of(thread) + at * rows.leaves);
    }
  });
  return sums.total(data.communicator());
}

std::vector<double> refit_leaves(Team& team, const Loss& loss, const LossShape& shape, const LeafRows& rows,
                                 std::size_t output, const double* scores, std::size_t least_rows,
                                 Weighted* spare) {
  // A counting sort of the residuals by leaf, with a cursor for each block and leaf.
  const Dataset& data = loss.data();
  const std::size_t blocks = data.blocks().size();
  std::vector<std::vector<std::uint32_t>> cursors(blocks);
  team.for_each(blocks, [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    std::uint32_t leaf_of[kBlockRows];
    label_counted(rows, block, leaf_of);
    cursors[index] = count_by_leaf({leaf_of, block.rows}, rows.leaves + 1);
  });
  std::vector<std::uint32_t> starts(rows.leaves + 1);
  std::uint32_t next = 0;
  for (std::size_t leaf = 0; leaf <= rows.leaves; ++leaf) {
    starts[leaf] = next;
    for (auto& block : cursors) next += std::exchange(block[leaf], next);
  }
  const double* const targets = loss.targets() + output * data.rows();
  team.for_each(blocks, [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    std::uint32_t leaf_of[kBlockRows];
    label_counted(rows, block, leaf_of);
    std::uint32_t* const cursor = cursors[index].data();
    for (std::size_t row = block.first; row < block.first + block.rows; ++row) {
      spare[cursor[leaf_of[row - block.first]]++] = {targets[row] - scores[row], data.weight(row)};
    }
  });
  std::vector<double> values(rows.leaves);
  team.for_each(rows.leaves, [&](std::size_t leaf, int) {
    const std::span residuals(spare + starts[leaf], spare + starts[leaf + 1]);
    if (residuals.size() >= least_rows) values[leaf] = loss.refit_leaf(residuals, output, shape);
  });
  return values;
}

}  // namespace boscage

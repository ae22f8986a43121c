#include "predict/leaf_counts.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>

#include "base/team.h"

namespace boscage {
namespace {

constexpr std::size_t kMostSliceBytes = 1 << 16;  // Those that rows often reach fit a first-level cache.

// Where shuffles beat the other ways to add. Any layout works on any instruction set.
struct ShuffleLimits {
  int width, code_bits;
};
constexpr ShuffleLimits kShuffleLimits[] = {{1, -1}, {2, 7}, {12, 8}};  // by Isa

int table_bits(const CodedTree& tree) { return std::max(tree.packed.code_bits, kLeastCountBits); }

// Trees of one shape take the same branches.
auto shape(const CodedTree& tree) {
  return std::tuple(tree.source->output, tree.source->width, table_bits(tree), tree.packed.symmetric,
                    tree.packed.path_bits);
}

}  // namespace

LeafCounts::LeafCounts(std::span<CodedTree> trees, const LeafUnits& units) : units_(units.units) {
  std::ranges::replace(units_, 0.0, 1.0);  // All leaves of that output are zero.
  const ShuffleLimits limits = kShuffleLimits[static_cast<int>(active_isa())];
  const auto outputs = std::ssize(units_);
  const auto is_whole = [&](const CodedTree& tree) { return tree.source->width == outputs; };
  const bool by_row = outputs > limits.width && std::ranges::any_of(trees, is_whole);
  if (by_row) span_ = std::clamp<int>(std::bit_ceil(units_.size()), 8, 32);
  const auto others = std::stable_partition(trees.begin(), trees.end(), [&](const CodedTree& tree) {
    const int bits = tree.packed.code_bits;
    return units.covers(*tree.source) && (by_row ? is_whole(tree) && bits <= 8 : bits <= limits.code_bits) &&
           largest_count(*tree.source) <= INT16_MAX;
  });
  trees = {trees.begin(), others};
  std::ranges::stable_sort(trees, {}, shape);
  group(trees);
  std::size_t bytes = kMaskBytes;  // A shuffle reads a whole vector.
  for (const TreeGroup& group : groups_) bytes += bytes_of(group);
  counts_ = Buffer<std::uint8_t>(bytes);
  std::memset(counts_.data(), 0, bytes);
  std::uint8_t* out = counts_.data();
  for (const TreeGroup& group : groups_) {
    write(group, trees.subspan(group.first_tree, group.trees), out);
    out += bytes_of(group);
  }
}

std::size_t LeafCounts::padded(std::size_t outputs) const { return divide_up(outputs, span_) * span_; }

double LeafCounts::largest_count(const Tree& tree) const {
  double largest = 0;
  for (int k = 0; k < tree.width; ++k) {
    double size = 0;
    for (std::size_t at = k; at < tree.values.size(); at += tree.width)
      size = std::max(size, std::abs(tree.values[at]));
    largest = std::max(largest, size / units_[tree.output + k]);
  }
  return largest;
}

void LeafCounts::group(std::span<const CodedTree> trees) {
  double bound = 0;
  for (std::size_t index = 0; index < trees.size(); ++index) {
    const Tree& tree = *trees[index].source;
    const int bits = table_bits(trees[index]);
    const double largest = largest_count(tree);
    const TreeGroup* last = groups_.empty() ? nullptr : &groups_.back();
    if (last == nullptr || last->output != tree.output || last->width != tree.width ||
        last->code_bits != bits || last->trees == kMaxGroupTrees || bound + largest > INT16_MAX ||
        2 * last->trees * span_ << bits >= kMostSliceBytes) {
      groups_.push_back({index, 0, tree.output, tree.width, bits});
      bound = 0;
    }
    bound += largest;
    ++groups_.back().trees;
  }
}

void LeafCounts::write(const TreeGroup& group, std::span<const CodedTree> trees, std::uint8_t* out) const {
  const std::size_t codes = std::size_t{1} << group.code_bits;
  for (std::size_t index = 0; index < trees.size(); ++index) {
    const CodedTree& tree = trees[index];
    for (std::size_t k = 0; k < static_cast<std::size_t>(group.width); ++k) {
      std::uint8_t* const table = out + 2 * ((k / span_ * trees.size() + index) * codes * span_ + k % span_);
      const double* const values = &tree.source->values[k];
      const double unit = units_[group.output + k];
      for (std::size_t code = 0; code < tree.leaves.size(); ++code) {
        const auto count =
            static_cast<std::int16_t>(values[std::ptrdiff_t{tree.leaves[code]} * group.width] / unit);
        if (span_ > 1) {
          std::memcpy(table + 2 * code * span_, &count, 2);
        } else {
          table[code] = count & 0xff;
          table[codes + code] = count >> 8 & 0xff;
        }
      }
    }
  }
}

void LeafCounts::add(const TreeBlock& block, RowMask* scratch) const {
  if (groups_.empty()) return;
  auto* const totals = reinterpret_cast<std::int32_t*>(scratch);
  std::fill_n(totals, total_count(), 0);
  const std::uint8_t* counts = counts_.data();
  for (const TreeGroup& group : groups_) {
    span_ > 1 ? BOSCAGE_KERNEL(add_counts_by_row)(block, group, counts, span_, totals)
              : BOSCAGE_KERNEL(add_counts_by_output)(block, group, counts, totals);
    counts += bytes_of(group);
  }
  const std::size_t span = span_;
  for (std::size_t first = 0; first < block.outputs; first += span) {
    const std::size_t size = std::min(span, block.outputs - first);
    for (std::size_t row = 0; row < block.rows; ++row) {
      double* const scores = block.scores + row * block.outputs + first;
      const std::int32_t* const own = totals + first * kMaskRows;
      if (span == 1) {
        const std::size_t place = row % 4 * (kMaskRows / 4) + row / 4;
        *scores += own[place] * units_[first];
      } else {
        for (std::size_t k = 0; k < size; ++k) scores[k] += own[row * span + k] * units_[first + k];
      }
    }
  }
}

}  // namespace boscage

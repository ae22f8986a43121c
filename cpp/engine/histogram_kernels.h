// The loops that sum rows into bins. They add into scratch sums that are all zero between uses.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"
#include "engine/row_source.h"

namespace boscage {

// Scratch sums for each dense feature. A little over 256, so that features do not share cache sets.
constexpr std::size_t kScratchStride = 260;

// `add_dense` reads this many entries of `rows` past `count`, to prefetch them.
constexpr std::size_t kPrefetchRows = 24;

// Up to 32 features of a row-major panel.
struct DenseTile {
  const std::uint8_t* bins;
  std::size_t row_stride;
  std::size_t features;
  const std::uint8_t* picks;  // 32 positions within a row, or null if the features are its first bytes
};

template <Isa>
void add_dense(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
               GradientSum* scratch);

// A narrow sum is one integer, which is quicker to add to: from the top, the gradient, the Hessian and the
// row count. It serves on a coarse grid, and on any grid if all rows have one Hessian, which is then left
// out. The result is the same. At most kMostNarrowRows may be added before `widen`.
constexpr int kNarrowRowBits = 13;
constexpr std::size_t kMostNarrowRows = (1 << kNarrowRowBits) - 1;

// Rows that are too large for a narrow sum are moved to the front of `rows` instead. Returns how many.
template <Isa>
std::size_t add_narrow(std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
                       std::int64_t* scratch);

// Moves narrow sums into whole ones. `one_row` is what each row adds to the packed half beside its Hessian.
template <Isa>
void widen(std::int64_t* narrow, std::size_t count, const RowSource& source, std::int64_t one_row,
           GradientSum* scratch);

// Moves one feature's scratch sums into running `sums`, and unless `parent` is null, the rest of its sums
// into `sibling`.
template <Isa>
void drain(GradientSum* scratch, std::size_t bins, GradientSum* sums, const GradientSum* parent,
           GradientSum* sibling);

template <Isa>
void add_sums(const GradientSum* terms, std::size_t bins, GradientSum* sums);

// Writes the sum of each of `runs` runs of `size` sums, and leaves the runs added up in the first.
template <Isa>
void fold_runs(GradientSum* joint, std::size_t runs, std::size_t size, GradientSum* sums);

// One feature of a small node, at a cost that follows its rows and not the bins. Writes running sums for bin
// 0 and for each bin that has rows, with their bins, and returns how many.
template <Isa>
std::size_t sum_touched(const std::uint8_t* bytes, std::size_t stride, const GradientSum* gradients,
                        std::size_t count, GradientSum* scratch, GradientSum* sums, std::uint32_t* bins);

}  // namespace boscage

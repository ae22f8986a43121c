// Adds the counts of a group's leaves to the totals.
#include "base/simd_lookup.h"
#include "predict/leaf_codes_simd.h"

namespace boscage {
namespace {

using Shorts = Vector<std::uint16_t>;

struct Codes {
  alignas(64) std::uint8_t of[kMaxGroupTrees][kMaskRows];

  Codes(const TreeBlock& block, const TreeGroup& group) {
    for (std::size_t i = 0; i < group.trees; ++i) find_codes(block, block.trees[group.first_tree + i], of[i]);
  }
};

// Sums of 16-bit numbers that come as a vector of low bytes and one of high bytes, so none has to be widened.
struct ByteSums {
  Shorts low_pairs{}, odd_lows{};
  Bytes highs{};

  void add(Bytes low, Bytes high) {
    low_pairs += (Shorts)low;
    odd_lows += (Shorts)low >> 8;
    highs += high;
  }

  // `totals` are those of every fourth row from the first, and the other rows' follow at intervals.
  void add_to(std::int32_t* totals) const {
    const Shorts sums[] = {low_pairs + (((Shorts)highs - odd_lows) << 8),
                           odd_lows + ((Shorts)highs & 0xff00)};
    for (int row = 0; row < 4; ++row) {
      std::int32_t* const line = totals + row * (kMaskRows / 4);
      const auto pairs = (Vector<std::uint32_t>)sums[row % 2];
      store(line, load<Ints>(line) + ((Ints)(row < 2 ? pairs << 16 : pairs) >> 16));
    }
  }
};

template <int Bits>
void add_output(const Codes& codes, std::size_t trees, std::size_t rows, const std::uint8_t* counts,
                std::int32_t* totals) {
  constexpr int kTogether = kVectorBytes == 64 ? 4 : 2;
  for (std::size_t row = 0; row < rows; row += kTogether * kVectorBytes) {
    ByteSums sums[kTogether];
    for (std::size_t tree = 0; tree < trees; ++tree) {
      const std::uint8_t* const lows = counts + (2 * tree << Bits);
#pragma GCC unroll 4
      for (int i = 0; i < kTogether; ++i) {
        const auto places = load<Bytes>(codes.of[tree] + row + i * kVectorBytes);
        sums[i].add(look_up<Bits>(lows, places), look_up<Bits>(lows + (1 << Bits), places));
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < kTogether; ++i) sums[i].add_to(totals + (row + i * kVectorBytes) / 4);
  }
}

template <int Span>
void add_rows(const Codes& codes, const TreeBlock& block, const TreeGroup& group, const std::uint8_t* counts,
              std::int32_t* totals) {
  constexpr int kPartLanes = Span < kLanes<std::int16_t> ? Span : kLanes<std::int16_t>;
  constexpr int kParts = Span / kPartLanes;
  constexpr int kRows = 8 / kParts;
  constexpr std::size_t kLeafBytes = Span * sizeof(std::int16_t);
  using Part = Vector<std::int16_t, kPartLanes>;
  const std::size_t table_bytes = kLeafBytes << group.code_bits;
  const std::size_t slice_bytes = group.trees * table_bytes;
  for (int first = 0; first < group.width; first += Span, counts += slice_bytes) {
    std::size_t fetched = 0;
    for (std::size_t row = 0; row < block.rows; row += kRows) {
      // The next slice or group, which rows will read in no order that the processor could foresee.
      for (; fetched * kMaskRows < slice_bytes * (row + kRows); fetched += kMaskBytes)
        __builtin_prefetch(
            reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(counts) + slice_bytes + fetched),
            0, 2);
      Part sums[kRows][kParts] = {};
      const std::uint8_t* table = counts;
      for (std::size_t tree = 0; tree < group.trees; ++tree, table += table_bytes) {
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) {
          const std::uint8_t* const leaf = table + codes.of[tree][row + i] * kLeafBytes;
          for (int part = 0; part < kParts; ++part) sums[i][part] += load<Part>(leaf + part * sizeof(Part));
        }
      }
      alignas(64) std::int16_t narrow[kRows * Span];
#pragma GCC unroll 8
      for (int i = 0; i < kRows * kParts; ++i) store(narrow + i * kPartLanes, sums[i / kParts][i % kParts]);
      std::int32_t* const wide = totals + first * kMaskRows + row * Span;
      for (int i = 0; i < kRows * Span; ++i) wide[i] += narrow[i];
    }
  }
}

}  // namespace

template <Isa>
void add_counts_by_output(const TreeBlock& block, const TreeGroup& group, const std::uint8_t* counts,
                          std::int32_t* totals) {
  const Codes codes(block, group);
  with_constant<kLeastCountBits, 8>(group.code_bits, [&](auto bits) {
    for (int k = 0; k < group.width; ++k) {
      add_output<bits()>(codes, group.trees, block.rows, counts + (2 * k * group.trees << bits()),
                         totals + (group.output + k) * kMaskRows);
    }
  });
}
BOSCAGE_EMIT_KERNEL(add_counts_by_output);

template <Isa>
void add_counts_by_row(const TreeBlock& block, const TreeGroup& group, const std::uint8_t* counts, int span,
                       std::int32_t* totals) {
  const Codes codes(block, group);
  with_constant<3, 5>(__builtin_ctz(span),
                      [&](auto bits) { add_rows<1 << bits()>(codes, block, group, counts, totals); });
}
BOSCAGE_EMIT_KERNEL(add_counts_by_row);

}  // namespace boscage

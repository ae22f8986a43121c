#include "engine/sparse_kernels.h"

#include "engine/row_quantizer.h"

namespace boscage {
namespace {

// A loop over a row's entries ends in a wrong guess of the branch. So they are first strung together by
// copies of a fixed size, each of which overwrites the excess of the one before.
template <std::size_t Copied>
void add_strung(const std::uint16_t* rows, std::size_t count, const RowSource& source, SparseRows block,
                SumVector* sums, SlotMarks marks) {
  const RowQuantizer quantize(source);
  const auto [first_row, row_starts, row_bins] = block;
  constexpr std::size_t kRoom = 1024;
  std::uint16_t bins[kRoom + Copied];
  std::uint8_t owners[kRoom + Copied];
  SumVector terms[256];
  std::size_t entries = 0;
  std::size_t owner = 0;
  const auto add_entries = [&] {
#pragma GCC unroll 4
    for (std::size_t at = 0; at < entries; ++at) sums[bins[at]] += terms[owners[at]];
    if (marks.has_entries != nullptr) {
#pragma GCC unroll 4
      for (std::size_t at = 0; at < entries; ++at) marks.has_entries[marks.slot_of_bin[bins[at]]] = 1;
    }
    entries = owner = 0;
  };
  for (std::size_t at = 0; at < count; ++at) {
    if (at + 16 < count) {
      __builtin_prefetch(row_starts + rows[at + 16]);
      quantize.prefetch(first_row + rows[at + 16]);
      const std::uint16_t* const soon = row_bins + row_starts[rows[at + 8]];
      for (std::size_t ahead = 0; ahead <= Copied; ahead += 32) __builtin_prefetch(soon + ahead);
    }
    const std::size_t row = rows[at];
    const SumVector term = quantize(first_row + row);
    std::size_t first = row_starts[row];
    const std::size_t end = row_starts[row + 1];
    do {
      terms[owner] = term;
      __builtin_memcpy(bins + entries, row_bins + first, Copied * sizeof(bins[0]));
      __builtin_memset(owners + entries, static_cast<int>(owner), Copied);
      entries += lesser(end - first, Copied);
      if (++owner == 256 || entries >= kRoom) add_entries();
      first += Copied;
    } while (first < end);
  }
  add_entries();
}

}  // namespace

template <Isa>
void add_sparse(const std::uint16_t* rows, std::size_t count, const RowSource& source, SparseRows block,
                GradientSum* sums, SlotMarks marks) {
  // One copy should hold nearly every row.
  const std::size_t last = rows[count - 1] + std::size_t{1};
  const std::size_t mean_length = (block.row_starts[last] - block.row_starts[rows[0]]) / (last - rows[0]);
  const auto add = mean_length < 4    ? add_strung<8>
                   : mean_length < 13 ? add_strung<16>
                   : mean_length < 26 ? add_strung<32>
                                      : add_strung<64>;
  add(rows, count, source, block, reinterpret_cast<SumVector*>(sums), marks);
}
BOSCAGE_EMIT_KERNEL(add_sparse);

}  // namespace boscage

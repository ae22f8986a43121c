#include "engine/histogram_kernels.h"

#include "engine/cell_maker.h"

namespace boscage {
namespace {

// Cells are 16-byte aligned; saying so lets SSE2 add straight from memory.
using AlignedCell [[gnu::may_alias]] = CellVector;

AlignedCell* as_vectors(Cell* cells) { return reinterpret_cast<AlignedCell*>(cells); }

void pick_bytes(const std::uint8_t* row, const std::uint8_t* picks, [[maybe_unused]] std::size_t count,
                std::uint8_t* picked) {
#if BOSCAGE_VECTOR_BYTES >= 32
  const auto index = load<__m256i>(picks);
  const __m256i low = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(row)), index);
  const __m256i high = _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(row + 16)), index);
  store(picked, _mm256_blendv_epi8(low, high, _mm256_slli_epi16(index, 3)));
#else
  for (std::size_t at = 0; at < count; ++at) picked[at] = row[picks[at]];
#endif
}

// Bit i tells whether flags[i] is set, for 64 flags of 0 or 255.
std::uint64_t flag_bits(const std::uint8_t* flags) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
  for (int at = 0; at < 64; at += 16)
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(load<__m128i>(flags + at))) << at;
#else
  for (int at = 0; at < 64; at += 8)
    bits |= ((load<std::uint64_t>(flags + at) & 0x8040201008040201) * 0x0101010101010101 >> 56) << at;
#endif
  return bits;
}

template <std::size_t Features>
void add_tile(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& shared,
              Cell* scratch) {
  const CellMaker cell_of(source);
  const DenseTile tile = shared;
  AlignedCell* const cells = as_vectors(scratch);
  constexpr std::size_t kWords = (Features + 7) / 8;
  alignas(32) std::uint8_t picked[32]{};
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t ahead = rows[at + kPrefetchRows];
    __builtin_prefetch(tile.bins + ahead * tile.row_stride);
    cell_of.prefetch(ahead);
    const std::size_t row = rows[at];
    const CellVector cell = cell_of(row);
    const std::uint8_t* bytes = tile.bins + row * tile.row_stride;
    if (tile.picks != nullptr) {
      pick_bytes(bytes, tile.picks, Features, picked);
      bytes = picked;
    }
    // The whole row is loaded before any store, so that no load waits to learn where a store goes.
    std::uint64_t words[kWords];
#pragma GCC unroll 4
    for (std::size_t word = 0; word < kWords; ++word) words[word] = load<std::uint64_t>(bytes + 8 * word);
#pragma GCC unroll 32
    for (std::size_t feature = 0; feature < Features; ++feature) {
      cells[feature * kScratchStride + (words[feature / 8] >> feature % 8 * 8 & 255)] += cell;
    }
  }
}

}  // namespace

template <Isa>
void add_dense(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
               Cell* scratch) {
  [&]<std::size_t... Less>(std::index_sequence<Less...>) {
    static constexpr decltype(&add_tile<1>) kByWidth[] = {add_tile<Less + 1>...};
    kByWidth[tile.features - 1](rows, count, source, tile, scratch);
  }(std::make_index_sequence<32>{});
}
BOSCAGE_EMIT_KERNEL(add_dense);

template <Isa>
Cell add_sparse(const std::uint16_t* rows, std::size_t count, std::size_t block_first,
                const RowSource& source, const std::uint32_t* row_starts, const std::uint16_t* cells,
                Cell* scratch) {
  const CellMaker cell_of(source);
  AlignedCell* const sums = as_vectors(scratch);
  CellVector total{};
  for (std::size_t at = 0; at < count; ++at) {
    if (at + 16 < count) {
      __builtin_prefetch(row_starts + rows[at + 16]);
      __builtin_prefetch(cells + row_starts[rows[at + 8]]);
    }
    const std::size_t row = rows[at];
    const CellVector cell = cell_of(block_first + row);
    total += cell;
    const std::uint16_t* const end = cells + row_starts[row + 1];
    for (const std::uint16_t* entry = cells + row_starts[row]; entry != end; ++entry) sums[*entry] += cell;
  }
  return {total[0], total[1]};
}
BOSCAGE_EMIT_KERNEL(add_sparse);

template <Isa>
void drain(Cell* scratch, std::size_t bins, Cell* sums, Cell* parent) {
  CellVector running{};
  const auto take = [&](std::size_t bin) {
    running += as_vectors(scratch)[bin];
    as_vectors(scratch)[bin] = CellVector{};
    return as_vectors(sums)[bin] = running;
  };
  if (parent == nullptr) {
#pragma GCC unroll 4
    for (std::size_t bin = 0; bin < bins; ++bin) take(bin);
  } else {
#pragma GCC unroll 4
    for (std::size_t bin = 0; bin < bins; ++bin) as_vectors(parent)[bin] -= take(bin);
  }
}
BOSCAGE_EMIT_KERNEL(drain);

template <Isa>
std::size_t sum_touched(const std::uint8_t* bytes, std::size_t stride, const Cell* cells, std::size_t count,
                        Cell* scratch, Cell* sums, std::uint32_t* bins) {
  AlignedCell* const bin_sums = as_vectors(scratch);
  alignas(64) std::uint8_t touched[256];
  for (int at = 0; at < 256; at += kVectorBytes) store(touched + at, Bytes{});
  touched[0] = 255;
#pragma GCC unroll 2
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t bin = bytes[at * stride];
    bin_sums[bin] += load<CellVector>(cells + at);
    touched[bin] = 255;
  }
  CellVector running{};
  std::size_t found = 0;
  for (std::uint32_t first = 0; first < 256; first += 64) {
    for (std::uint64_t bits = flag_bits(touched + first); bits != 0; bits &= bits - 1) {
      const std::uint32_t bin = first + __builtin_ctzll(bits);
      running += bin_sums[bin];
      bin_sums[bin] = CellVector{};
      as_vectors(sums)[found] = running;
      bins[found++] = bin;
    }
  }
  return found;
}
BOSCAGE_EMIT_KERNEL(sum_touched);

}  // namespace boscage

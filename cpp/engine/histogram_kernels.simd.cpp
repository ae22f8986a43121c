#include "engine/histogram_kernels.h"

#include "engine/row_quantizer.h"

namespace boscage {
namespace {

// Sums are 16-byte aligned; saying so lets SSE2 add straight from memory.
using AlignedSum [[gnu::may_alias]] = SumVector;

AlignedSum* as_vectors(GradientSum* sums) { return reinterpret_cast<AlignedSum*>(sums); }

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

// Adds to the sum that byte `Byte` of `word` names. Written so that the address takes two instructions.
template <std::size_t Byte, class Sum>
void add_at_byte(Sum* sums, std::uint64_t word, Sum term) {
  constexpr int kScale = __builtin_ctz(sizeof(Sum));
  constexpr int kTurn = (8 * Byte - kScale) % 64;
  std::uint64_t offset = (word >> kTurn | word << (64 - kTurn)) & 255 << kScale;
  asm("" : "+r"(offset));
  *reinterpret_cast<Sum*>(reinterpret_cast<char*>(sums) + offset) += term;
}

template <std::size_t Features, class Sum>
[[gnu::flatten]] void add_tile(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                               const DenseTile& shared, Sum* sums) {
  const RowQuantizer quantize(source);
  const DenseTile tile = shared;
  constexpr std::size_t kWords = (Features + 7) / 8;
  alignas(32) std::uint8_t picked[32]{};
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t ahead = rows[at + kPrefetchRows];
    __builtin_prefetch(tile.bins + ahead * tile.row_stride);
    quantize.prefetch(ahead);
    const std::size_t row = rows[at];
    Sum term;
    if constexpr (sizeof(Sum) == sizeof(GradientSum)) {
      term = quantize(row);
    } else {
      term = quantize.plain_gradient(row) * (1 << kNarrowRowBits) + 1;
    }
    const std::uint8_t* bytes = tile.bins + row * tile.row_stride;
    if (tile.picks != nullptr) {
      pick_bytes(bytes, tile.picks, Features, picked);
      bytes = picked;
    }
    // The whole row is loaded before any store, so that no load waits to learn where a store goes.
    std::uint64_t words[kWords];
#pragma GCC unroll 4
    for (std::size_t word = 0; word < kWords; ++word) words[word] = load<std::uint64_t>(bytes + 8 * word);
    [&]<std::size_t... Feature>(std::index_sequence<Feature...>) {
      (add_at_byte<Feature % 8>(sums + Feature * kScratchStride, words[Feature / 8], term), ...);
    }(std::make_index_sequence<Features>{});
  }
}

template <class Sum>
void add_any_tile(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                  const DenseTile& tile, Sum* sums) {
  [&]<std::size_t... Less>(std::index_sequence<Less...>) {
    static constexpr decltype(&add_tile<1, Sum>) kByWidth[] = {add_tile<Less + 1, Sum>...};
    kByWidth[tile.features - 1](rows, count, source, tile, sums);
  }(std::make_index_sequence<32>{});
}

}  // namespace

template <Isa>
void add_dense(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
               GradientSum* scratch) {
  add_any_tile(rows, count, source, tile, reinterpret_cast<SumVector*>(scratch));
}
BOSCAGE_EMIT_KERNEL(add_dense);

template <Isa>
void add_narrow(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
                std::int64_t* scratch) {
  add_any_tile(rows, count, source, tile, scratch);
}
BOSCAGE_EMIT_KERNEL(add_narrow);

template <Isa>
void widen(std::int64_t* narrow, std::size_t count, std::int64_t one_row, GradientSum* scratch) {
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; ++at) {
    const std::int64_t sum = narrow[at];
    narrow[at] = 0;
    as_vectors(scratch)[at] +=
        SumVector{sum >> kNarrowRowBits, (sum & static_cast<std::int64_t>(kMostNarrowRows)) * one_row};
  }
}
BOSCAGE_EMIT_KERNEL(widen);

template <Isa>
void add_sparse(const std::uint16_t* rows, std::size_t count, std::size_t block_first,
                const RowSource& source, const std::uint32_t* row_starts, const std::uint16_t* row_bins,
                GradientSum* scratch) {
  const RowQuantizer quantize(source);
  AlignedSum* const sums = as_vectors(scratch);
  for (std::size_t at = 0; at < count; ++at) {
    if (at + 16 < count) {
      __builtin_prefetch(row_starts + rows[at + 16]);
      __builtin_prefetch(row_bins + row_starts[rows[at + 8]]);
    }
    const std::size_t row = rows[at];
    const SumVector term = quantize(block_first + row);
    const std::uint16_t* const end = row_bins + row_starts[row + 1];
    for (const std::uint16_t* entry = row_bins + row_starts[row]; entry != end; ++entry) sums[*entry] += term;
  }
}
BOSCAGE_EMIT_KERNEL(add_sparse);

template <Isa>
void drain(GradientSum* scratch, std::size_t bins, GradientSum* sums, GradientSum* parent) {
  SumVector running{};
  const auto take = [&](std::size_t bin) {
    running += as_vectors(scratch)[bin];
    as_vectors(scratch)[bin] = SumVector{};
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
void fold_runs(GradientSum* joint, std::size_t runs, std::size_t size, GradientSum* sums) {
  AlignedSum* const first = as_vectors(joint);
  if (size == 1) {
    SumVector folded{};
    for (std::size_t run = 0; run < runs; ++run) {
      folded += as_vectors(sums)[run] = first[run];
      first[run] = SumVector{};
    }
    first[0] = folded;
    return;
  }
  SumVector sum{};
  for (std::size_t at = 0; at < size; ++at) sum += first[at];
  as_vectors(sums)[0] = sum;
  for (std::size_t run = 1; run < runs; ++run) {
    sum = SumVector{};
    for (std::size_t at = 0; at < size; ++at) {
      const SumVector term = first[run * size + at];
      first[run * size + at] = SumVector{};
      first[at] += term;
      sum += term;
    }
    as_vectors(sums)[run] = sum;
  }
}
BOSCAGE_EMIT_KERNEL(fold_runs);

template <Isa>
std::size_t sum_touched(const std::uint8_t* bytes, std::size_t stride, const GradientSum* gradients,
                        std::size_t count, GradientSum* scratch, GradientSum* sums, std::uint32_t* bins) {
  AlignedSum* const bin_sums = as_vectors(scratch);
  alignas(64) std::uint8_t touched[256];
  for (int at = 0; at < 256; at += kVectorBytes) store(touched + at, Bytes{});
  touched[0] = 255;
#pragma GCC unroll 2
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t bin = bytes[at * stride];
    bin_sums[bin] += load<SumVector>(gradients + at);
    touched[bin] = 255;
  }
  SumVector running{};
  std::size_t found = 0;
  for (std::uint32_t first = 0; first < 256; first += 64) {
    for (std::uint64_t bits = flag_bits(touched + first); bits != 0; bits &= bits - 1) {
      const std::uint32_t bin = first + __builtin_ctzll(bits);
      running += bin_sums[bin];
      bin_sums[bin] = SumVector{};
      as_vectors(sums)[found] = running;
      bins[found++] = bin;
    }
  }
  return found;
}
BOSCAGE_EMIT_KERNEL(sum_touched);

}  // namespace boscage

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
template <std::size_t Byte>
void add_at_byte(SumVector* sums, std::uint64_t word, SumVector term) {
  constexpr int kScale = __builtin_ctz(sizeof(SumVector));
  constexpr int kTurn = (8 * Byte - kScale) % 64;
  std::uint64_t offset = (word >> kTurn | word << (64 - kTurn)) & 255 << kScale;
  asm("" : "+r"(offset));
  *reinterpret_cast<SumVector*>(reinterpret_cast<char*>(sums) + offset) += term;
}

template <std::size_t Features>
void add_row(SumVector* sums, const std::uint8_t* bytes, SumVector term) {
  // The whole row is loaded before any store, so that no load waits to learn where a store goes.
  constexpr std::size_t kWords = (Features + 7) / 8;
  std::uint64_t words[kWords];
#pragma GCC unroll 4
  for (std::size_t word = 0; word < kWords; ++word) words[word] = load<std::uint64_t>(bytes + 8 * word);
  [&]<std::size_t... Feature>(std::index_sequence<Feature...>) {
    (add_at_byte<Feature % 8>(sums + Feature * kScratchStride, words[Feature / 8], term), ...);
  }(std::make_index_sequence<Features>{});
}

// An address can scale a byte by eight, so here each takes one instruction.
template <std::size_t Features>
void add_row(std::int64_t* sums, const std::uint8_t* bytes, std::int64_t term) {
  [&]<std::size_t... Feature>(std::index_sequence<Feature...>) {
    (((sums + Feature * kScratchStride)[bytes[Feature]] += term), ...);
  }(std::make_index_sequence<Features>{});
}

// On a coarse grid, a row's gradient has this many bits and a sign, and its Hessian as many.
constexpr int kCoarseBits = 12;
static_assert(3 * kNarrowRowBits + 2 * kCoarseBits + 1 == 64);

int narrow_hessian_bits(const RowSource& source) {
  return source.is_uniform ? 0 : kNarrowRowBits + kCoarseBits;
}

// Returns how many rows were too large, and are now in `left_out`.
template <std::size_t Features, class Sum>
[[gnu::flatten]] std::size_t add_tile(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                                      const DenseTile& shared, Sum* sums, std::uint32_t* left_out) {
  const RowQuantizer quantize(source);
  const DenseTile tile = shared;
  const bool is_uniform = source.is_uniform;
  alignas(32) std::uint8_t picked[32]{};
  std::size_t large = 0;
  for (std::size_t at = 0; at < count; ++at) {
    const std::size_t ahead = rows[at + kPrefetchRows];
    __builtin_prefetch(tile.bins + ahead * tile.row_stride);
    quantize.prefetch(ahead);
    const std::size_t row = rows[at];
    Sum term;
    if constexpr (sizeof(Sum) == sizeof(GradientSum)) {
      term = quantize(row);
    } else {
      const RowQuantizer::Bits both = quantize.plain(row);
      std::uint64_t fields = both[0];
      if (!is_uniform) {
        if (((both[0] + (1 << kCoarseBits)) / 2 | both[1]) >> kCoarseBits != 0) [[unlikely]] {
          left_out[large++] = row;
          continue;
        }
        fields = (fields << (kNarrowRowBits + kCoarseBits)) + both[1];
      }
      term = static_cast<Sum>((fields << kNarrowRowBits) + 1);
    }
    const std::uint8_t* bytes = tile.bins + row * tile.row_stride;
    if (tile.picks != nullptr) {
      pick_bytes(bytes, tile.picks, Features, picked);
      bytes = picked;
    }
    add_row<Features>(sums, bytes, term);
  }
  return large;
}

template <class Sum>
std::size_t add_any_tile(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                         const DenseTile& tile, Sum* sums, std::uint32_t* left_out) {
  return [&]<std::size_t... Less>(std::index_sequence<Less...>) {
    static constexpr decltype(&add_tile<1, Sum>) kByWidth[] = {add_tile<Less + 1, Sum>...};
    return kByWidth[tile.features - 1](rows, count, source, tile, sums, left_out);
  }(std::make_index_sequence<32>{});
}

// These pick lanes for `shuffle`: sums moved up with zeros below; the last sum; and two vectors interleaved.
template <std::size_t Sums>
constexpr int raised_lane(std::size_t lane) {
  return static_cast<int>(kLongs + lane - 2 * Sums);
}
constexpr int last_lane(std::size_t lane) { return static_cast<int>(kLongs - 2 + lane % 2); }
template <std::size_t Half>
constexpr int zipped_lane(std::size_t lane) {
  return static_cast<int>(Half * kVectorSums + lane / 2 + lane % 2 * kLongs);
}

template <bool HasParent>
void drain_all(GradientSum* scratch, std::size_t bins, GradientSum* sums, const GradientSum* parent,
               GradientSum* sibling) {
  Longs before{};
  std::size_t bin = 0;
#pragma GCC unroll 2
  for (; bin + kVectorSums <= bins; bin += kVectorSums) {
    auto own = load<Longs>(scratch + bin);
    store(scratch + bin, Longs{});
    if constexpr (kVectorSums > 1) own += shuffle<raised_lane<1>>(Longs{}, own);
    if constexpr (kVectorSums > 2) own += shuffle<raised_lane<kVectorSums / 2>>(Longs{}, own);
    const Longs running = own + before;
    before += shuffle<last_lane>(own, own);
    store(sums + bin, running);
    if constexpr (HasParent) store(sibling + bin, load<Longs>(parent + bin) - running);
  }
  for (SumVector running{before[0], before[1]}; bin < bins; ++bin) {
    as_vectors(sums)[bin] = running += as_vectors(scratch)[bin];
    as_vectors(scratch)[bin] = SumVector{};
    if constexpr (HasParent) as_vectors(sibling)[bin] = load<SumVector>(parent + bin) - running;
  }
}

}  // namespace

template <Isa>
void add_dense(const std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
               GradientSum* scratch) {
  add_any_tile(rows, count, source, tile, reinterpret_cast<SumVector*>(scratch), nullptr);
}
BOSCAGE_EMIT_KERNEL(add_dense);

template <Isa>
std::size_t add_narrow(std::uint32_t* rows, std::size_t count, const RowSource& source, const DenseTile& tile,
                       std::int64_t* scratch) {
  return add_any_tile(rows, count, source, tile, scratch, rows);
}
BOSCAGE_EMIT_KERNEL(add_narrow);

template <Isa>
void widen(std::int64_t* narrow, std::size_t count, const RowSource& source, std::int64_t one_row,
           GradientSum* scratch) {
  const int hessian_bits = narrow_hessian_bits(source);
  const std::int64_t hessian_mask = (std::int64_t{1} << hessian_bits) - 1;
  const int row_bits = source.quantizer.row_bits;
  const auto widen_all = [&](auto packed_rows) {
    for_each_vector<kLongs>(count, [&](std::size_t at, auto lanes) {
      const auto words = load<Longs>(narrow + at, lanes * sizeof(std::int64_t));
      store(narrow + at, Longs{}, lanes * sizeof(std::int64_t));
      const Longs gradients = words >> (kNarrowRowBits + hessian_bits);
      const Longs packed = (((words >> kNarrowRowBits) & hessian_mask) << row_bits) +
                           packed_rows(words & static_cast<std::int64_t>(kMostNarrowRows));
      const auto add = [&](std::size_t first, Longs terms) {
        const std::size_t bytes =
            (lesser<std::size_t>(lanes, first + kVectorSums) - first) * sizeof(GradientSum);
        store(scratch + at + first, load<Longs>(scratch + at + first, bytes) + terms, bytes);
      };
      add(0, shuffle<zipped_lane<0>>(gradients, packed));
      if (lanes > kVectorSums) add(kVectorSums, shuffle<zipped_lane<1>>(gradients, packed));
    });
  };
  // Only AVX-512 multiplies 64 bits in one step.
  if (one_row == 1) {
    widen_all([](Longs rows) { return rows; });
  } else {
    widen_all([one_row](Longs rows) { return rows * one_row; });
  }
}
BOSCAGE_EMIT_KERNEL(widen);

template <Isa>
void drain(GradientSum* scratch, std::size_t bins, GradientSum* sums, const GradientSum* parent,
           GradientSum* sibling) {
  (parent != nullptr ? drain_all<true> : drain_all<false>)(scratch, bins, sums, parent, sibling);
}
BOSCAGE_EMIT_KERNEL(drain);

template <Isa>
void add_sums(const GradientSum* terms, std::size_t bins, GradientSum* sums) {
  std::size_t bin = 0;
  for (; bin + kVectorSums <= bins; bin += kVectorSums)
    store(sums + bin, load<Longs>(sums + bin) + load<Longs>(terms + bin));
  for (; bin < bins; ++bin) as_vectors(sums)[bin] += load<SumVector>(terms + bin);
}
BOSCAGE_EMIT_KERNEL(add_sums);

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

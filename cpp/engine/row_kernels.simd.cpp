#include "engine/row_kernels.h"

#include "engine/row_quantizer.h"

namespace boscage {
namespace {

bool goes_left(ByteTest test, std::uint16_t row) {
  return static_cast<std::uint8_t>(test.bytes[row] - test.shift) <= test.limit;
}

#if BOSCAGE_VECTOR_BYTES >= 32
// Bit i tells whether rows[i] goes left, for 16 rows.
unsigned test_sixteen(const std::uint16_t* rows, ByteTest test) {
  using Sixteen = Vector<std::uint8_t, 16>;
  const std::uint8_t* bytes = test.bytes;
  Sixteen found;
  if (rows[15] - rows[0] == 15) {
    found = load<Sixteen>(bytes + rows[0]);
  } else {
    // Left to itself, the compiler loads all the bytes first and runs out of registers.
    __m128i halves[2]{};
    [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
      ((halves[Lane % 2] = _mm_insert_epi8(halves[Lane % 2], bytes[rows[Lane]], Lane)), ...);
    }(std::make_index_sequence<16>{});
    found = (Sixteen)(halves[0] | halves[1]);
  }
  return _mm_movemask_epi8((__m128i)(found - test.shift <= test.limit));
}

#endif

#if BOSCAGE_VECTOR_BYTES == 64
using Words = Vector<std::uint16_t>;

// Tests a node's rows, 32 at a time. Where they lie close together, every byte between them is tested first,
// and each row then looks up its bit in a window of 1,024.
class RowTester {
 public:
  RowTester(const std::uint16_t* rows, std::size_t count, ByteTest test) : test_(test), first_(rows[0]) {
    const std::size_t span = rows[count - 1] - first_ + std::size_t{1};
    has_bits_ = span <= 12 * count;
    for (std::size_t at = 0; has_bits_ && at < span; at += 64) {
      const __mmask64 live = _bzhi_u64(~0ULL, lesser<std::size_t>(span - at, 64));
      const auto bytes = (Bytes)_mm512_maskz_loadu_epi8(live, test.bytes + first_ + at) - test.shift;
      store(bits_ + at / 16, _mm512_cmple_epu8_mask((__m512i)bytes, (__m512i)broadcast<Bytes>(test.limit)));
    }
  }

  // Bit i tells whether rows[i] goes left, for up to 32 rows.
  unsigned operator()(const std::uint16_t* rows, std::size_t count) const {
    const auto window = static_cast<std::uint16_t>((rows[0] - first_) / 16);
    if (has_bits_ && (rows[count - 1] - first_) / 16 - window < 64) {
      const __mmask32 live = _bzhi_u32(~0U, count);
      const Words places = (Words)_mm512_maskz_loadu_epi16(live, rows) - first_;
      const auto words =
          (Words)_mm512_permutex2var_epi16(load<__m512i>(bits_ + window), (__m512i)((places >> 4) - window),
                                           load<__m512i>(bits_ + window + 32));
      return _mm512_mask_test_epi16_mask(live, (__m512i)(words >> (places & 15)), _mm512_set1_epi16(1));
    }
    unsigned mask = 0;
    std::size_t at = 0;
    for (; at + 16 <= count; at += 16) mask |= test_sixteen(rows + at, test_) << at;
    for (; at < count; ++at) mask |= static_cast<unsigned>(goes_left(test_, rows[at])) << at;
    return mask;
  }

 private:
  ByteTest test_;
  std::uint16_t first_;
  bool has_bits_;
  std::uint16_t bits_[65536 / 16 + 64];
};

// Returns how many rows it has moved.
std::size_t move_vectors(const std::uint16_t* rows, std::size_t count, ByteTest test, std::uint16_t*& left,
                         std::uint16_t*& right) {
  if (count == 0) return 0;
  const RowTester tester(rows, count, test);
  // All tests come before the moves, so that no load waits to learn where an earlier store goes.
  unsigned masks[65536 / 32];
  for_each_vector<32>(count, [&](std::size_t at, auto lanes) { masks[at / 32] = tester(rows + at, lanes); });
  for_each_vector<32>(count, [&](std::size_t at, auto lanes) {
    const __mmask32 live = _bzhi_u32(~0U, lanes);
    const unsigned mask = masks[at / 32];
    const __m512i moved = _mm512_maskz_loadu_epi16(live, rows + at);
    _mm512_mask_storeu_epi16(left, live, _mm512_mask_compress_epi16(moved, mask, moved));
    store(right, _mm512_mask_compress_epi16(moved, ~mask, moved));
    left += __builtin_popcount(mask);
    right += lanes - __builtin_popcount(mask);
  });
  return count;
}
#elif BOSCAGE_VECTOR_BYTES == 32
// For each mask, the byte shuffle that moves the chosen ones of eight 16-bit lanes to the front.
struct CompressTable {
  alignas(16) std::uint16_t shuffles[256][8]{};

  constexpr CompressTable() {
    for (int mask = 0; mask < 256; ++mask) {
      int filled = 0;
      for (int lane = 0; lane < 8; ++lane) {
        if ((mask >> lane & 1) != 0) shuffles[mask][filled++] = 0x0202 * lane + 0x0100;
      }
    }
  }
};
constexpr CompressTable kCompress;

void compress(std::uint16_t*& to, __m128i rows, unsigned mask) {
  store(to, _mm_shuffle_epi8(rows, load<__m128i>(kCompress.shuffles[mask])));
  to += __builtin_popcount(mask);
}

std::size_t move_vectors(const std::uint16_t* rows, std::size_t count, ByteTest test, std::uint16_t*& left,
                         std::uint16_t*& right) {
  std::size_t at = 0;
  // All tests come before the moves, so that no load waits to learn where an earlier store goes.
  constexpr std::size_t kBatch = 64;
  while (count - at >= 16) {
    const std::size_t groups = lesser(kBatch, (count - at) / 16);
    std::uint16_t masks[kBatch];
    for (std::size_t group = 0; group < groups; ++group)
      masks[group] = test_sixteen(rows + at + 16 * group, test);
    for (std::size_t group = 0; group < groups; ++group, at += 16) {
      const unsigned mask = masks[group];
      const auto low = load<__m128i>(rows + at);
      const auto high = load<__m128i>(rows + at + 8);
      compress(left, low, mask & 255);
      compress(right, low, ~mask & 255);
      compress(left, high, mask >> 8);
      compress(right, high, ~mask >> 8 & 255);
    }
  }
  return at;
}
#endif

}  // namespace

template <Isa>
[[gnu::flatten]] std::size_t partition_rows(std::uint16_t* rows, std::size_t count, ByteTest test,
                                            std::uint16_t* spare) {
  std::uint16_t* left = rows;
  std::uint16_t* right = spare;
  std::size_t at = 0;
#if BOSCAGE_VECTOR_BYTES >= 32
  at = move_vectors(rows, count, test, left, right);
#endif
  for (; at < count; ++at) {
    const std::uint16_t row = rows[at];
    const bool is_left = goes_left(test, row);
    *left = *right = row;
    left += static_cast<int>(is_left);
    right += static_cast<int>(!is_left);
  }
  __builtin_memcpy(left, spare, (right - spare) * sizeof(std::uint16_t));
  return left - rows;
}
BOSCAGE_EMIT_KERNEL(partition_rows);

template <Isa>
void label_rows(const std::uint16_t* rows, std::size_t count, ByteTest test, std::uint32_t left,
                std::uint32_t right, std::uint32_t* leaf_of) {
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; ++at) {
    const std::uint16_t row = rows[at];
    leaf_of[row] = right ^ ((left ^ right) & -static_cast<std::uint32_t>(goes_left(test, row)));
  }
}
BOSCAGE_EMIT_KERNEL(label_rows);

template <Isa>
void extend_paths(ByteTest test, std::size_t count, std::uint16_t* __restrict paths) {
  for (std::size_t row = 0; row < count; ++row) {
    const bool goes_right = static_cast<std::uint8_t>(test.bytes[row] - test.shift) > test.limit;
    paths[row] = 2 * paths[row] + static_cast<int>(goes_right);
  }
}
BOSCAGE_EMIT_KERNEL(extend_paths);

template <Isa>
GradientSum sum_rows(std::size_t first, std::size_t count, const RowSource& source) {
  Longs sums{};
  RowQuantizer(source).for_each(first, count, source.is_out_of_bag,
                                [&](std::size_t, Longs terms, auto) { sums += terms; });
  GradientSum sum{};
  for (std::size_t lane = 0; lane < kLongs; lane += 2)
    sum = {sum.gradient + sums[lane], sum.packed + sums[lane + 1]};
  return sum;
}
BOSCAGE_EMIT_KERNEL(sum_rows);

template <Isa>
void quantize_rows(const std::uint32_t* rows, std::size_t count, const RowSource& source,
                   GradientSum* gradients) {
  const RowQuantizer quantize(source);
  for (std::size_t at = 0; at < count; ++at) store(gradients + at, quantize(rows[at]));
}
BOSCAGE_EMIT_KERNEL(quantize_rows);

}  // namespace boscage

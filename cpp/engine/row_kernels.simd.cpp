#include "engine/row_kernels.h"

#include "engine/row_quantizer.h"

namespace boscage {
namespace {

bool goes_left(ByteTest test, std::uint16_t row) {
  return static_cast<std::uint8_t>(test.bytes[row] - test.shift) <= test.limit;
}

#if BOSCAGE_VECTOR_BYTES >= 32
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

void compress(std::uint16_t*& to, __m128i rows, unsigned mask) {
  store(to, _mm_shuffle_epi8(rows, load<__m128i>(kCompress.shuffles[mask])));
  to += __builtin_popcount(mask);
}
#endif

}  // namespace

template <Isa>
std::size_t partition_rows(std::uint16_t* rows, std::size_t count, ByteTest test, std::uint16_t* spare) {
  std::uint16_t* left = rows;
  std::uint16_t* right = spare;
  std::size_t at = 0;
#if BOSCAGE_VECTOR_BYTES >= 32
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
GradientSum sum_rows(const std::uint16_t* rows, std::size_t count, std::size_t block_first,
                     const RowSource& source) {
  const RowQuantizer quantize(source);
  RowQuantizer::Bits raw{};
#pragma GCC unroll 4
  for (std::size_t at = 0; at < count; ++at) raw += quantize.raw(block_first + rows[at]);
  const SumVector sum = quantize.finish(raw, count);
  return {sum[0], sum[1]};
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

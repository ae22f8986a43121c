#include "base/bin_search.h"

#include "base/simd_lookup.h"

namespace boscage {
namespace {

// Values are binned a vector of bytes at a time.
constexpr int kChunk = kVectorBytes;

// Compares with every edge, of which there are fewer than 128.
template <class T>
inline void count_edges(const BinTables<T>& tables, const T* values, std::uint8_t* bins) {
  constexpr int kVectors = sizeof(T);
  Vector<T> x[kVectors];
  Flags<T> counts[kVectors];
  for (int i = 0; i < kVectors; ++i) {
    x[i] = load<Vector<T>>(values + i * kLanes<T>);
    counts[i] = (x[i] != x[i]) & static_cast<std::int8_t>(tables.missing_bin);
  }
  for (int edge = 0; edge < tables.edge_count; ++edge) {
    for (int i = 0; i < kVectors; ++i) counts[i] -= x[i] > tables.edges[edge];
  }
  store(bins, to_bytes(counts));
}

// Up to this many levels, shuffles beat the grid.
constexpr int kMostLevels = kVectorBytes == 64 ? 8 : kVectorBytes == 32 ? 6 : 0;

constexpr int kTreeChunk = kVectorBytes == 64 ? 2 * kChunk : kChunk;
constexpr int kTreeVectors = kTreeChunk / kLanes<float>;

// All vectors go down a level together, since each step must wait for the one before.
template <int Levels>
[[gnu::always_inline]] inline void descend(const float* tree, const Floats* x, Ints* places) {
  if constexpr (Levels > 1) descend<Levels - 1>(tree, x, places);
  constexpr int kFirst = 1 << (Levels - 1);
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) {
    const auto is_above =
        x[i] > (Levels > 1 ? look_up<Levels - 1>(tree + kFirst, places[i]) : broadcast<Floats>(tree[1]));
    const Ints left = places[i] + places[i];
    places[i] = kVectorBytes == 64 ? (is_above ? left + 1 : left) : left - is_above;
#ifdef __x86_64__
    asm volatile("" : "+v"(places[i]));  // g++ would finish one vector before it began the next.
#endif
  }
}

template <int Levels>
inline void search_tree(const BinTables<float>& tables, const float* values, std::uint8_t* __restrict bins) {
  const Ints missing = Ints{} + static_cast<std::int8_t>(tables.missing_bin);
  Floats x[kTreeVectors];
  Ints places[kTreeVectors] = {};
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) x[i] = load<Floats>(values + i * kLanes<float>);
  descend<Levels>(tables.tree, x, places);
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) places[i] = x[i] != x[i] ? missing : places[i];
  for (int i = 0; i < kTreeVectors; i += 4) store(bins + i * kLanes<float>, to_bytes(places + i));
}

// Finds the cells with vectors, and bisects within them with scalars, since gathers are slow on many
// processors. `Steps` is 0 if only the grid knows it.
template <int Steps, class T>
inline void search_grid(const BinTables<T>& tables, const T* values, std::uint8_t* bins) {
  const BinGrid& grid = tables.grid;
  const auto low = broadcast<Floats>(grid.low);
  std::uint32_t cells[kChunk];
  for (int i = 0; i < kChunk; i += kLanes<float>) {
    const auto x = __builtin_convertvector(load<Vector<T, kLanes<float>>>(values + i), Floats);
    const Floats offset = lesser(greater(x - grid.origin, low), broadcast<Floats>(grid.high));
    const Ints cell = ((Ints)offset - (Ints)low) >> grid.shift;
    store(cells + i, cell | ((x != x) & grid.missing_cell));  // NOLINT(misc-redundant-expression)
  }
  const std::size_t first_step = std::size_t{1} << ((Steps > 0 ? Steps : grid.steps) - 1);
  constexpr int kTogether = Steps > 0 ? 1 : 8;
#pragma GCC unroll 32
  for (int i = 0; i < kChunk; i += kTogether) {
    asm("" ::: "memory");  // Vectorising this loop would slow it down.
    std::size_t bin[kTogether];
    for (int j = 0; j < kTogether; ++j) bin[j] = tables.first_bins[cells[i + j]];
    for (std::size_t step = first_step; step > 0; step /= 2) {
      for (int j = 0; j < kTogether; ++j) {
        const std::size_t above = !(tables.edges[bin[j] + step - 1] >= values[i + j]);
        bin[j] += Steps == 1 ? above : step & -above;
      }
    }
    for (int j = 0; j < kTogether; ++j) bins[i + j] = static_cast<std::uint8_t>(bin[j]);
  }
}

template <auto BinChunk, int Chunk = kChunk, class T>
[[gnu::flatten]] void in_chunks(const BinTables<T> tables, const T* values, std::size_t count,
                                std::uint8_t* __restrict bins) {
  for (; count >= Chunk; count -= Chunk, values += Chunk, bins += Chunk) BinChunk(tables, values, bins);
  if (count == 0) return;
  T last_values[Chunk] = {};
  std::uint8_t last_bins[Chunk];
  __builtin_memcpy(last_values, values, count * sizeof(T));
  BinChunk(tables, last_values, last_bins);
  __builtin_memcpy(bins, last_bins, count);
}

template <class T>
void find_bins(const BinTables<T>& tables, const T* values, std::size_t count, std::uint8_t* bins) {
  const int steps = tables.grid.steps;
  if (steps == 0 || tables.edge_count < lesser((steps + 1) * kLanes<T>, 128)) {
    in_chunks<count_edges<T>>(tables, values, count, bins);
  } else if (steps == 1) {
    in_chunks<search_grid<1, T>>(tables, values, count, bins);
  } else if (steps == 2) {
    in_chunks<search_grid<2, T>>(tables, values, count, bins);
  } else {
    in_chunks<search_grid<0, T>>(tables, values, count, bins);
  }
}

// Writes four rows of four adjacent columns as columns.
inline void transpose(const char* from, std::ptrdiff_t stride, char* out, std::size_t line_bytes,
                      float /*type*/) {
  using Quad = Vector<float, 4>;
  Quad pairs[4];
  for (int i = 0; i < 4; i += 2) {
    const auto a = load<Quad>(from + i * stride);
    const auto b = load<Quad>(from + (i + 1) * stride);
    pairs[i] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    pairs[i + 1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  }
  for (int i = 0; i < 2; ++i) {
    store(out + 2 * i * line_bytes, __builtin_shufflevector(pairs[i], pairs[i + 2], 0, 1, 4, 5));
    store(out + (2 * i + 1) * line_bytes, __builtin_shufflevector(pairs[i], pairs[i + 2], 2, 3, 6, 7));
  }
}

// The same for two by two.
inline void transpose(const char* from, std::ptrdiff_t stride, char* out, std::size_t line_bytes,
                      double /*type*/) {
  const auto a = load<Vector<double, 2>>(from);
  const auto b = load<Vector<double, 2>>(from + stride);
  store(out, __builtin_shufflevector(a, b, 0, 2));
  store(out + line_bytes, __builtin_shufflevector(a, b, 1, 3));
}

template <class T>
void gather(const char* const* starts, std::size_t columns, std::ptrdiff_t stride, std::ptrdiff_t rows,
            char* out, std::size_t line_bytes) {
  constexpr std::size_t kSide = 16 / sizeof(T);
  constexpr int kBand = 8;
  constexpr int kRowsAhead = 16;
  std::ptrdiff_t row = 0;
  for (; row + kBand <= rows; row += kBand) {
    std::uintptr_t fetched = 0;
    for (std::size_t column = 0; column < columns;) {
      const char* from = starts[column] + row * stride;
      char* to = out + column * line_bytes + row * sizeof(T);
      // The processor does not foresee jumps from row to row of a wide table.
      if (const auto address = reinterpret_cast<std::uintptr_t>(from) + 15; address - fetched >= 48) {
        fetched = address;
        for (int i = 0; i < kBand; ++i) {
          __builtin_prefetch(reinterpret_cast<const void*>(address + (kRowsAhead + i) * stride));
        }
      }
      bool adjacent = column + kSide <= columns;
      for (std::size_t i = 1; i < kSide && adjacent; ++i)
        adjacent = starts[column + i] == starts[column] + i * sizeof(T);
      if (adjacent) {
        for (int i = 0; i < kBand; i += kSide)
          transpose(from + i * stride, stride, to + i * sizeof(T), line_bytes, T{});
      } else {
        for (int i = 0; i < kBand; ++i) store(to + i * sizeof(T), load<T>(from + i * stride));
      }
      column += adjacent ? kSide : 1;
    }
  }
  for (; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column) {
      store(out + column * line_bytes + row * sizeof(T), load<T>(starts[column] + row * stride));
    }
  }
}

}  // namespace

template <Isa>
void find_float_bins(const BinTables<float>& tables, const float* values, std::size_t count,
                     std::uint8_t* bins) {
  if (tables.levels == 0 || tables.levels > kMostLevels) return find_bins(tables, values, count, bins);
  with_bits<1, kMostLevels>(tables.levels, [&](auto levels) {
    in_chunks<search_tree<levels()>, kTreeChunk>(tables, values, count, bins);
  });
}
BOSCAGE_EMIT_KERNEL(find_float_bins);

template <Isa>
void round_to_floats(const double* values, std::size_t count, float* floats) {
  for (std::size_t i = 0; i < count; ++i) floats[i] = static_cast<float>(values[i]);
}
BOSCAGE_EMIT_KERNEL(round_to_floats);

template <Isa>
void find_double_bins(const BinTables<double>& tables, const double* values, std::size_t count,
                      std::uint8_t* bins) {
  find_bins(tables, values, count, bins);
}
BOSCAGE_EMIT_KERNEL(find_double_bins);

template <Isa>
void gather_columns(Scalar type, const char* const* starts, std::size_t columns, std::ptrdiff_t stride,
                    std::size_t rows, char* out, std::size_t line_bytes) {
  const auto copy = type == Scalar::f32 ? gather<float> : gather<double>;
  copy(starts, columns, stride, static_cast<std::ptrdiff_t>(rows), out, line_bytes);
}
BOSCAGE_EMIT_KERNEL(gather_columns);

}  // namespace boscage

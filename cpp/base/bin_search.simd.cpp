#include "base/bin_search.h"

#include <utility>

#include "base/simd.h"

namespace boscage {
namespace {

// Values are binned a vector of bytes at a time.
constexpr int kChunk = kVectorBytes;

// The low halves of the lanes of two vectors.
template <class Half, class V, std::size_t... Lane>
inline Vector<Half> narrow(V a, V b, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector((Vector<Half>)a, (Vector<Half>)b, (2 * Lane)...);
}

// The low `Size` bytes of the lanes of as many vectors as fill one.
template <int Size, class V>
inline auto narrow_to(const V* wide) {
  if constexpr (Size == sizeof(wide[0][0])) {
    return wide[0];
  } else {
    using Half = std::conditional_t<Size == 1, std::uint8_t,
                                    std::conditional_t<Size == 2, std::uint16_t, std::uint32_t>>;
    return narrow<Half>(narrow_to<2 * Size>(wide), narrow_to<2 * Size>(wide + sizeof(wide[0][0]) / Size / 2),
                        std::make_index_sequence<kLanes<Half>>{});
  }
}

// Compares with every edge.
template <class T>
inline void count_edges(const BinTables<T>& tables, const T* values, std::uint8_t* bins) {
  using Counts = decltype(Vector<T>{} > Vector<T>{});
  constexpr int kVectors = sizeof(T);
  Counts counts[kVectors];
  for (int i = 0; i < kVectors; ++i) {
    const auto x = load<Vector<T>>(values + i * kLanes<T>);
    counts[i] = (x != x) & tables.missing_bin;  // NOLINT(misc-redundant-expression)
  }
  for (int edge = 0; edge < tables.edge_count; ++edge) {
    for (int i = 0; i < kVectors; ++i)
      counts[i] -= load<Vector<T>>(values + i * kLanes<T>) > tables.edges[edge];
  }
  store(bins, narrow_to<1>(counts));
}

// Finds the cells with vectors, and bisects within them with scalars: gathers are slow on many processors.
// NaN is above no edge, and so keeps its cell's first bin. `Steps` is 0 if only the grid knows it.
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
  // Extracting lanes from registers would be slower than loading them.
  asm("" : "+m"(cells));
  const std::size_t first_step = std::size_t{1} << ((Steps > 0 ? Steps : grid.steps) - 1);
  constexpr int kTogether = Steps == 1 ? 1 : 8;
#pragma GCC unroll 8
  for (int i = 0; i < kChunk; i += kTogether) {
    std::size_t bin[kTogether];
    for (int j = 0; j < kTogether; ++j) bin[j] = tables.first_bins[cells[i + j]];
    for (std::size_t step = first_step; step > 0; step /= 2) {
      for (int j = 0; j < kTogether; ++j) {
        bin[j] += step & -static_cast<std::size_t>(values[i + j] > tables.edges[bin[j] + step - 1]);
      }
    }
    for (int j = 0; j < kTogether; ++j) {
      bins[i + j] = static_cast<std::uint8_t>(bin[j]);
      asm("" ::: "memory");
    }
  }
}

template <auto BinChunk, class T>
void in_chunks(const BinTables<T> tables, const T* values, std::size_t count, std::uint8_t* bins) {
  for (; count >= kChunk; count -= kChunk, values += kChunk, bins += kChunk) BinChunk(tables, values, bins);
  if (count == 0) return;
  T last_values[kChunk] = {};
  std::uint8_t last_bins[kChunk];
  __builtin_memcpy(last_values, values, count * sizeof(T));
  BinChunk(tables, last_values, last_bins);
  __builtin_memcpy(bins, last_bins, count);
}

template <class T>
void find_bins(const BinTables<T>& tables, const T* values, std::size_t count, std::uint8_t* bins) {
  const int steps = tables.grid.steps;
  if (steps == 0 || tables.edge_count <= (steps + 2) * kLanes<T>) {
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
  find_bins(tables, values, count, bins);
}
BOSCAGE_EMIT_KERNEL(find_float_bins);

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

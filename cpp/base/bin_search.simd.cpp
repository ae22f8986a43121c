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
template <class T>
constexpr int kMostLevels = kVectorBytes == 64                     ? 8
                            : kVectorBytes == 32 && sizeof(T) == 4 ? 6
                                                                   : 0;
constexpr int kTreeVectors = kVectorBytes == 64 ? 8 : 4;

// All vectors go down a level together, since each step must wait for the one before.
template <int Levels, class T>
[[gnu::always_inline]] inline void descend(const T* tree, const Vector<T>* x, Flags<T>* places) {
  if constexpr (Levels > 1) descend<Levels - 1>(tree, x, places);
  constexpr int kFirst = 1 << (Levels - 1);
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) {
    const auto is_above =
        x[i] > (Levels > 1 ? look_up<Levels - 1>(tree + kFirst, places[i]) : broadcast<Vector<T>>(tree[1]));
    const Flags<T> left = places[i] + places[i];
    places[i] = kVectorBytes == 64 ? (is_above ? left + 1 : left) : left - is_above;
#ifdef __x86_64__
    asm volatile("" : "+v"(places[i]));  // g++ would finish one vector before it began the next.
#endif
  }
}

template <int Levels, class T>
inline void search_tree(const BinTables<T>& tables, const T* values, std::uint8_t* __restrict bins) {
  const Flags<T> missing = Flags<T>{} + static_cast<std::int8_t>(tables.missing_bin);
  Vector<T> x[kTreeVectors];
  Flags<T> places[kTreeVectors] = {};
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) x[i] = load<Vector<T>>(values + i * kLanes<T>);
  descend<Levels>(tables.tree, x, places);
#pragma GCC unroll 8
  for (int i = 0; i < kTreeVectors; ++i) places[i] = x[i] != x[i] ? missing : places[i];
  for (int i = 0; i < kTreeVectors; i += sizeof(T)) store(bins + i * kLanes<T>, to_bytes(places + i));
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
  if constexpr (kMostLevels<T> > 0) {
    if (tables.levels > 0 && tables.levels <= kMostLevels<T>) {
      return with_constant<1, kMostLevels<T>>(tables.levels, [&](auto levels) {
        in_chunks<search_tree<levels(), T>, kTreeVectors * kLanes<T>>(tables, values, count, bins);
      });
    }
  }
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

// Joins 16 bytes from each of several places, `step` apart.
template <class T, int Lanes = kLanes<T>>
[[gnu::always_inline]] inline Vector<T, Lanes> join(const char* from, std::ptrdiff_t step) {
  if constexpr (Lanes * sizeof(T) == 16) {
    return load<Vector<T, Lanes>>(from);
  } else {
    const auto low = join<T, Lanes / 2>(from, step);
    const auto high = join<T, Lanes / 2>(from + Lanes * sizeof(T) / 32 * step, step);
    return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
      return __builtin_shufflevector(low, high, Lane...);
    }(std::make_index_sequence<Lanes>{});
  }
}

// Interleaves the low or the high halves of each 16 bytes of two vectors.
template <class T, int Half>
constexpr int interleaved(std::size_t lane) {
  constexpr int kSide = 16 / sizeof(T);
  return static_cast<int>(lane / kSide * kSide + Half * kSide / 2 + lane % kSide / 2 + lane % 2 * kLanes<T>);
}

// Writes 16 bytes of adjacent columns, for a vector of rows, as columns.
template <class T>
[[gnu::always_inline]] inline void transpose(const char* from, std::ptrdiff_t stride, char* out,
                                             std::size_t line_bytes) {
  constexpr int kSide = 16 / sizeof(T);
  Vector<T> lines[kSide];
  for (int i = 0; i < kSide; ++i) lines[i] = join<T>(from + i * stride, kSide * stride);
  for (int round = 1; round < kSide; round *= 2) {
    Vector<T> mixed[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = shuffle<interleaved<T, 0>>(lines[i], lines[i + kSide / 2]);
      mixed[2 * i + 1] = shuffle<interleaved<T, 1>>(lines[i], lines[i + kSide / 2]);
    }
    for (int i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
  for (int i = 0; i < kSide; ++i) store(out + i * line_bytes, lines[i]);
}

template <class T>
void gather(const char* const* starts, std::size_t columns, std::ptrdiff_t stride, std::ptrdiff_t rows,
            char* out, std::size_t line_bytes) {
  constexpr std::size_t kSide = 16 / sizeof(T);
  constexpr int kBand = 16;
  std::uint64_t leads = 0;  // a bit for each column that starts 16 adjacent bytes
  for (std::size_t column = 0; column + kSide <= columns; ++column) {
    bool adjacent = true;
    for (std::size_t i = 1; i < kSide; ++i) adjacent &= starts[column + i] == starts[column] + i * sizeof(T);
    leads |= std::uint64_t{adjacent} << column;
  }
  std::ptrdiff_t row = 0;
  for (; row + kBand <= rows; row += kBand) {
    for (std::size_t column = 0; column < columns;) {
      const char* from = starts[column] + row * stride;
      char* to = out + column * line_bytes + row * sizeof(T);
      const bool adjacent = (leads >> column & 1) != 0;
      if (adjacent) {
        for (int i = 0; i < kBand; i += kLanes<T>)
          transpose<T>(from + i * stride, stride, to + i * sizeof(T), line_bytes);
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

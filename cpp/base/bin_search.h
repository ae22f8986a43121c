// From values to byte bins. A value's bin is the number of edges below it, compared as doubles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/isa.h"
#include "base/table.h"

namespace boscage {

// A rising map from values to cells, each of which holds few edges. The cell is the leading bits of the float
// `value - origin`: a distant origin spaces the cells evenly, and a near one spaces them logarithmically.
struct BinGrid {
  float origin = 0;
  float low = 1;  // the range to which the difference is clamped
  float high = 1;
  int shift = 0;
  int missing_cell = 0;  // the last one
  int steps = 0;         // bisections that settle the fullest cell; 0 if there is no grid
};

// A BinSearch as its kernel sees it.
template <class T>
struct BinTables {
  const T* edges;
  int edge_count;
  std::uint8_t missing_bin;
  const std::uint8_t* first_bins;  // by cell
  BinGrid grid;
  // The edges as a complete search tree, whose level l starts at entry 2^l.
  const T* tree;
  int levels;
};

class BinSearch {
 public:
  static constexpr std::size_t kMaxEdges = 255;

  // The edges must not fall. NaN gets `missing_bin`.
  BinSearch(std::span<const double> edges, std::uint8_t missing_bin);

  void find(const float* values, std::size_t count, std::uint8_t* bins) const;
  void find(const double* values, std::size_t count, std::uint8_t* bins) const;
  std::uint8_t find(double value) const;

 private:
  int edge_count_, levels_;
  std::uint8_t missing_bin_;
  BinGrid grid_;
  std::vector<std::uint8_t> first_bins_;
  std::vector<double> edges_;       // followed by infinities, as far as a search can read
  std::vector<float> float_edges_;  // rounded down, which splits floats as the doubles do
  std::vector<double> tree_;
  std::vector<float> float_tree_;
  bool splits_as_floats_;  // whether every double has the bin of the float nearest to it
};

struct BinnedColumn {
  std::size_t column;
  const BinSearch* search;
  std::uint8_t* bins;  // one for each row of the block
};

// Bins `count` rows from row `first`, of any table. Rising columns and a few hundred rows suit the caches
// best.
void bin_columns(const Table& table, std::span<const BinnedColumn> columns, std::size_t first,
                 std::size_t count);

template <Isa>
void find_float_bins(const BinTables<float>& tables, const float* values, std::size_t count,
                     std::uint8_t* bins);
template <Isa>
void find_double_bins(const BinTables<double>& tables, const double* values, std::size_t count,
                      std::uint8_t* bins);

template <Isa>
void round_to_floats(const double* values, std::size_t count, float* floats);

// Copies `rows` values of type f32 or f64, `stride` bytes apart, from each of up to 64 starts to a line of
// `out`.
template <Isa>
void gather_columns(Scalar type, const char* const* starts, std::size_t columns, std::ptrdiff_t stride,
                    std::size_t rows, char* out, std::size_t line_bytes);

}  // namespace boscage

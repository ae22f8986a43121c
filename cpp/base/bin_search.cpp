#include "base/bin_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "base/require.h"
#include "base/round_down.h"

namespace boscage {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr std::size_t kEdgesWithoutGrid = 8;
constexpr int kMaxCells = 4096;

int cell_of(const BinGrid& grid, double value) {
  const float offset = std::clamp(static_cast<float>(value) - grid.origin, grid.low, grid.high);
  return (std::bit_cast<int>(offset) - std::bit_cast<int>(grid.low)) >> grid.shift;
}

// A grid from `least` to `most`, whose origin lies `margin` below them.
BinGrid make_grid(std::span<const double> edges, float least, float most, float margin) {
  BinGrid grid;
  grid.origin = least - margin;
  grid.low = std::max(least - grid.origin, std::numeric_limits<float>::min());
  grid.high = std::max(most - grid.origin, grid.low);
  unsigned keys[BinSearch::kMaxEdges];
  std::ranges::transform(edges, keys, [&](double edge) { return cell_of(grid, edge); });
  const int top = cell_of(grid, most);
  // The largest shift that leaves no more than 2^steps - 1 edges in a cell.
  do {
    const std::size_t apart = (std::size_t{2} << grid.steps++) - 1;
    unsigned least_difference = 1U << 30;
    for (std::size_t i = apart; i < edges.size(); ++i)
      least_difference = std::min(least_difference, keys[i] ^ keys[i - apart]);
    grid.shift = static_cast<int>(std::bit_width(least_difference)) - 1;
  } while (grid.shift < 0 || top >> grid.shift >= kMaxCells);
  grid.missing_cell = (top >> grid.shift) + 1;
  return grid;
}

BinGrid choose_grid(std::span<const double> edges) {
  // Huge and infinite edges share the end cells, and no difference overflows.
  constexpr double kHuge = 1e30;
  const auto first = std::ranges::lower_bound(edges, -kHuge);
  const auto last = std::ranges::upper_bound(edges, kHuge);
  const float least = first < last ? static_cast<float>(*first) : 0;
  const float most = first < last ? static_cast<float>(last[-1]) : 0;
  BinGrid best = make_grid(edges, least, most, most - least);
  for (int octaves = 4; octaves <= 20 && best.steps > 1; octaves += 4) {
    const BinGrid grid = make_grid(edges, least, most, std::ldexp(most - least, -octaves));
    if (grid.steps < best.steps) best = grid;
  }
  return best;
}

bool lies_between_floats(double edge) {
  return edge == kInfinity || static_cast<float>(edge) != static_cast<float>(std::nextafter(edge, HUGE_VAL));
}

std::vector<double> search_tree(std::span<const double> edges, int levels) {
  constexpr std::size_t kSpare = 16;  // Kernels read whole vectors.
  std::vector<double> tree((std::size_t{1} << levels) + kSpare, kInfinity);
  for (std::size_t rank = 1; rank <= edges.size(); ++rank)
    tree[((std::size_t{1} << levels) + rank) >> (std::countr_zero(rank) + 1)] = edges[rank - 1];
  return tree;
}

// Row-major values are turned into columns a tile at a time. The odd line length avoids cache aliasing.
constexpr std::size_t kTileRows = 512;
constexpr std::size_t kTileColumns = 16;
constexpr std::size_t kTileLine = kTileRows + 16;

template <class T>
void bin_tile(const Table& table, std::span<const BinnedColumn> columns, std::size_t first, std::size_t done,
              std::size_t rows) {
  const Strided& lead = table.dense[columns[0].column];
  const char* starts[kTileColumns];
  bool in_place = lead.stride == sizeof(T);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    starts[i] = table.dense[columns[i].column].data + static_cast<std::ptrdiff_t>(first + done) * lead.stride;
    in_place &= reinterpret_cast<std::uintptr_t>(starts[i]) % alignof(T) == 0;
  }
  alignas(64) T tile[kTileColumns][kTileLine];
  if (!in_place) {
    BOSCAGE_KERNEL(gather_columns)(lead.type, starts, columns.size(), lead.stride, rows,
                                   reinterpret_cast<char*>(tile), sizeof(tile[0]));
  }
  // The processor does not foresee jumps from row to row of a wide table, so each column fetches a share of
  // the cells that the next tile is likely to read.
  const auto last = reinterpret_cast<std::uintptr_t>(starts[columns.size() - 1]);
  const std::size_t span =
      std::min<std::size_t>(last + sizeof(T) - reinterpret_cast<std::uintptr_t>(starts[0]), 256);
  const std::size_t share = lead.stride > 128 ? rows / columns.size() : 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (std::size_t row = i * share; row < (i + 1) * share; ++row) {
      for (std::size_t ahead = 64; ahead < span + 64; ahead += 64)
        __builtin_prefetch(reinterpret_cast<const void*>(last + row * lead.stride + ahead), 0, 2);
    }
    columns[i].search->find(in_place ? reinterpret_cast<const T*>(starts[i]) : tile[i], rows,
                            columns[i].bins + done);
  }
}

// How many of the leading columns can share a tile; 0 if the first must be converted to doubles.
std::size_t tile_width(const Table& table, std::span<const BinnedColumn> columns) {
  if (table.layout != Table::Layout::dense) return 0;
  const Strided& lead = table.dense[columns[0].column];
  if (lead.type != Scalar::f32 && lead.type != Scalar::f64) return 0;
  if (lead.stride == (lead.type == Scalar::f32 ? 4 : 8)) return 1;
  std::size_t width = 1;
  for (; width < std::min(columns.size(), kTileColumns); ++width) {
    const Strided& next = table.dense[columns[width].column];
    if (next.type != lead.type || next.stride != lead.stride) break;
  }
  return width;
}

}  // namespace

BinSearch::BinSearch(std::span<const double> edges, std::uint8_t missing_bin)
    : edge_count_(static_cast<int>(edges.size())),
      levels_(static_cast<int>(std::bit_width(edges.size()))),
      missing_bin_(missing_bin),
      edges_(edges.begin(), edges.end()),
      splits_as_floats_(std::ranges::all_of(edges, lies_between_floats)) {
  require(edges.size() <= kMaxEdges && std::ranges::is_sorted(edges),
          "byte bins need at most 255 sorted edges");
  if (edges.size() > kEdgesWithoutGrid) {
    grid_ = choose_grid(edges);
    for (int bin = 0; bin < edge_count_; ++bin) first_bins_.resize(cell_of(grid_, edges[bin]) + 1, bin);
    first_bins_.resize(grid_.missing_cell, edge_count_);
    // In the kernel NaN passes every edge, so it starts that far below its bin, modulo 256.
    first_bins_.push_back(missing_bin + 1 - (1 << grid_.steps));
    edges_.resize(std::max<int>(edge_count_, first_bins_.back()) + (1 << grid_.steps), kInfinity);
  }
  float_edges_.resize(edges_.size());
  std::ranges::transform(edges_, float_edges_.begin(), round_down<float>);
  tree_ = search_tree(edges, levels_);
  float_tree_.resize(tree_.size());
  std::ranges::transform(tree_, float_tree_.begin(), round_down<float>);
}

void BinSearch::find(const float* values, std::size_t count, std::uint8_t* bins) const {
  const BinTables<float> tables{float_edges_.data(), edge_count_, missing_bin_, first_bins_.data(), grid_,
                                float_tree_.data(),  levels_};
  BOSCAGE_KERNEL(find_float_bins)(tables, values, count, bins);
}

void BinSearch::find(const double* values, std::size_t count, std::uint8_t* bins) const {
  if (splits_as_floats_) {
    alignas(64) float floats[kTileRows];
    for (std::size_t done = 0; done < count; done += kTileRows) {
      const std::size_t size = std::min(kTileRows, count - done);
      BOSCAGE_KERNEL(round_to_floats)(values + done, size, floats);
      find(floats, size, bins + done);
    }
    return;
  }
  const BinTables<double> tables{edges_.data(), edge_count_,  missing_bin_, first_bins_.data(),
                                 grid_,         tree_.data(), levels_};
  BOSCAGE_KERNEL(find_double_bins)(tables, values, count, bins);
}

std::uint8_t BinSearch::find(double value) const {
  if (std::isnan(value)) return missing_bin_;
  int bin = 0;
  if (grid_.steps == 0) {
    for (const double edge : edges_) bin += value > edge ? 1 : 0;
    return bin;
  }
  bin = first_bins_[cell_of(grid_, value)];
  for (int step = 1 << (grid_.steps - 1); step > 0; step /= 2) bin += (value > edges_[bin + step - 1]) * step;
  return bin;
}

void bin_columns(const Table& table, std::span<const BinnedColumn> columns, std::size_t first,
                 std::size_t count) {
  while (!columns.empty()) {
    const std::size_t width = tile_width(table, columns);
    const BinnedColumn& lead = columns[0];
    for (std::size_t done = 0; done < count; done += kTileRows) {
      const std::size_t rows = std::min(kTileRows, count - done);
      if (width == 0) {
        double values[kTileRows];
        table.read(lead.column, first + done, rows, values);
        lead.search->find(values, rows, lead.bins + done);
      } else if (table.dense[lead.column].type == Scalar::f32) {
        bin_tile<float>(table, columns.first(width), first, done, rows);
      } else {
        bin_tile<double>(table, columns.first(width), first, done, rows);
      }
    }
    columns = columns.subspan(std::max<std::size_t>(width, 1));
  }
}

}  // namespace boscage

#include "data/binned_matrix.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

namespace boscage {
namespace {

// The search gives missing values the last byte, which the step to bins that count from 1 wraps to 0.
void find_bins(const BinSearch& search, const double* values, std::size_t count, std::uint8_t* bins) {
  search.find(values, count, bins);
  for (std::size_t at = 0; at < count; ++at) ++bins[at];
}

// Copies byte columns, `column_stride` apart, into rows. Eight by eight, so that a store moves eight bytes.
void interleave(const std::uint8_t* by_column, std::size_t column_stride, std::size_t columns,
                std::size_t rows, std::uint8_t* by_row, std::size_t row_stride) {
  std::size_t row = 0;
  for (; row + 8 <= rows && row_stride >= 8; row += 8) {
    for (std::size_t first = 0; first < columns; first += 8) {
      using Eight [[gnu::vector_size(8)]] = std::uint8_t;
      Eight lines[8];
      for (std::size_t at = 0; at < 8; ++at)
        std::memcpy(&lines[at], by_column + std::min(first + at, columns - 1) * column_stride + row, 8);
      // Three perfect shuffles transpose them.
      for (int pass = 0; pass < 3; ++pass) {
        Eight mixed[8];
        for (std::size_t at = 0; at < 4; ++at) {
          mixed[2 * at] = __builtin_shufflevector(lines[at], lines[at + 4], 0, 8, 1, 9, 2, 10, 3, 11);
          mixed[2 * at + 1] = __builtin_shufflevector(lines[at], lines[at + 4], 4, 12, 5, 13, 6, 14, 7, 15);
        }
        for (std::size_t at = 0; at < 8; ++at) lines[at] = mixed[at];
      }
      for (std::size_t at = 0; at < 8; ++at)
        std::memcpy(by_row + (row + at) * row_stride + first, &lines[at], 8);
    }
  }
  for (; row < rows; ++row) {
    for (std::size_t column = 0; column < columns; ++column)
      by_row[row * row_stride + column] = by_column[column * column_stride + row];
  }
}

// Lists a block's entries by row, given them by column. In this counting sort the counts sit two places late,
// so that advancing each cursor leaves the true starts.
void sort_by_row(std::span<const SparseSlot> slots, std::size_t rows, SparseBlock& sparse) {
  std::vector<std::uint32_t>& starts = sparse.row_starts;
  starts.resize(rows + 2);
  for (const std::uint16_t row : sparse.rows) ++starts[row + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  sparse.row_bins = Buffer<std::uint16_t>(sparse.rows.size() + SparseBlock::kSpareEntries);
  for (std::size_t slot = 0, at = 0; slot < slots.size(); ++slot) {
    const std::uint16_t first_bin = slots[slot].first_bin;
    for (const std::size_t end = sparse.column_starts[slot + 1]; at < end; ++at)
      sparse.row_bins[starts[sparse.rows[at] + 1]++] = first_bin + sparse.bins[at];
  }
}

}  // namespace

BinnedMatrix::BinnedMatrix(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                           int max_bins)
    : data_(data), max_bins_(max_bins) {
  add(team, features);
}

std::vector<BinEdges> BinnedMatrix::edges_of(Team& team, const Sources& sources) const {
  if (sources.known.empty()) return find_bin_edges(team, data_, sources.features, max_bins_);
  const auto known_edges = [&](std::size_t at) -> const BinEdges* {
    const KnownBins& known = sources.known[at];
    return known.matrix != nullptr ? &known.matrix->feature(known.feature) : known.edges;
  };
  std::vector<TrainingFeature> unknown;
  for (std::size_t at = 0; at < sources.known.size(); ++at) {
    if (known_edges(at) == nullptr) unknown.push_back(sources.features[at]);
  }
  std::vector<BinEdges> edges = find_bin_edges(team, data_, unknown, max_bins_);
  for (std::ptrdiff_t at = 0; at < std::ssize(sources.known); ++at) {
    if (const BinEdges* known = known_edges(at)) edges.insert(edges.begin() + at, *known);
  }
  return edges;
}

void BinnedMatrix::add(Team& team, const std::vector<TrainingFeature>& features,
                       std::span<const KnownBins> known) {
  Sources sources{features, known, static_cast<std::int32_t>(features_.size()),
                  std::vector<std::optional<BinSearch>>(features.size())};
  const std::size_t usable_before = usable_.size();
  for (BinEdges& edges : edges_of(team, sources)) {
    if (edges.can_split()) usable_.push_back(static_cast<std::int32_t>(features_.size()));
    BinnedFeature& feature = features_.emplace_back(BinnedFeature{std::move(edges)});
    feature.zero_bin = 1 + (std::ranges::lower_bound(feature.edges, 0.0) - feature.edges.begin());
  }
  const std::span added = std::span(usable_).subspan(usable_before);
  std::vector<Panel> panels = lay_out_panels(added, sources);
  team.for_each(added.size(), [&](std::size_t place, int) {
    const BinnedFeature& feature = features_[added[place]];
    const std::size_t at = added[place] - sources.first;
    if (!sources.is_known(at) || panels[feature.panel - panels_.size()].is_sparse)
      sources.searches[at].emplace(feature.edges, kMaxBins);
  });
  const std::vector<Stretch> stretches = join_blocks(data_, team.size());
  team.for_each(stretches.size() * panels.size(), [&](std::size_t task, int) {
    Panel& panel = panels[task % panels.size()];
    const Stretch& stretch = stretches[task / panels.size()];
    if (panel.is_sparse) return fill_sparse(panel, stretch, sources);
    for (std::size_t block = stretch.first_block; block < stretch.end_block; ++block) {
      fill_dense(panel, block, sources);
      if (panel.by_bundle) fill_bundles(panel, data_.blocks()[block]);
    }
  });
  for (Panel& panel : panels) panels_.push_back(std::make_shared<const Panel>(std::move(panel)));
}

// A validation row may get a byte that means nothing, but it is never added.
void BinnedMatrix::fill_bundles(const Panel& panel, const Block& block) const {
  const std::size_t rows = block.rows;
  const std::size_t stride = panel.bundle_stride;
  for (std::size_t bundle = 0; bundle + 1 < panel.bundle_starts.size(); ++bundle) {
    std::uint8_t bytes[kBlockRows]{};
    for (std::size_t slot = panel.bundle_starts[bundle + 1]; slot-- > panel.bundle_starts[bundle];) {
      const BinnedFeature& feature = features_[panel.features[slot]];
      const auto digits = static_cast<std::uint8_t>(feature.digits());
      const auto first = static_cast<std::uint8_t>(feature.first_digit_bin());
      const std::uint8_t* const bins = panel.by_column.data() + slot * data_.rows() + block.first;
      for (std::size_t row = 0; row < rows; ++row) bytes[row] = bytes[row] * digits + bins[row] - first;
    }
    std::uint8_t* const by_bundle = panel.by_bundle.data() + block.first * stride + bundle;
    for (std::size_t row = 0; row < rows; ++row) by_bundle[row * stride] = bytes[row];
  }
}

void BinnedMatrix::fill_dense(const Panel& panel, std::size_t index, const Sources& sources) const {
  const Block& block = data_.blocks()[index];
  const auto column_of = [&](std::size_t slot) {
    return panel.by_column.data() + slot * data_.rows() + block.first;
  };
  std::uint8_t found[kBlockRows];
  std::vector<std::int32_t> unknown;
  for (std::size_t slot = 0; slot < panel.features.size(); ++slot) {
    const std::int32_t at = panel.features[slot] - sources.first;
    if (sources.is_known(at)) {
      const KnownBins& known = sources.known[at];
      std::copy_n(known.matrix->column(known.feature, index, found), block.rows, column_of(slot));
    } else {
      unknown.push_back(at);
    }
  }
  for_each_run(sources.features, unknown, block, [&](std::size_t place, const Run& run) {
    const BinnedFeature& feature = features_[sources.first + unknown[place]];
    const BinSearch& search = sources.searches[unknown[place]].value();
    std::uint8_t* const column = column_of(feature.slot);
    if (run.rows == nullptr) {
      find_bins(search, run.values, run.count, column + run.first);
      return;
    }
    find_bins(search, run.values, run.count, found);
    std::fill_n(column, block.rows, feature.zero_bin);
    for (std::size_t at = 0; at < run.count; ++at) column[run.row(at)] = found[at];
  });
  interleave(column_of(0), data_.rows(), panel.features.size(), block.rows,
             panel.by_row.data() + block.first * panel.row_stride, panel.row_stride);
}

void BinnedMatrix::fill_sparse(Panel& panel, const Stretch& stretch, const Sources& sources) const {
  const std::vector<Block>& blocks = data_.blocks();
  for (std::size_t block = stretch.first_block; block < stretch.end_block; ++block) {
    const double expected = 1.05 * panel.entries_per_row * static_cast<double>(blocks[block].rows);
    panel.blocks[block].rows.reserve(static_cast<std::size_t>(expected));
    panel.blocks[block].bins.reserve(static_cast<std::size_t>(expected));
    panel.blocks[block].column_starts.resize(panel.slots.size() + 1);
  }
  // A dense table is read a few rows at a time, so a few columns wait here until they are whole.
  struct Column {
    std::vector<std::uint32_t> rows;  // within the stretch
    std::vector<std::uint8_t> bins;
  };
  std::array<Column, Panel::kMaxDenseFeatures> columns;
  const Buffer<std::uint32_t> rows(stretch.rows);
  const Buffer<std::uint8_t> found(stretch.rows);
  std::vector<std::int32_t> of_slot = panel.features;
  for (std::int32_t& index : of_slot) index -= sources.first;
  for (std::size_t first = 0; first < of_slot.size(); first += columns.size()) {
    const std::span chosen =
        std::span(of_slot).subspan(first, std::min(columns.size(), of_slot.size() - first));
    for_each_run(sources.features, chosen, stretch, [&](std::size_t place, const Run run) {
      const std::uint8_t zero_bin = panel.slots[first + place].zero_bin;
      std::uint8_t* const bins = found.data();
      std::uint32_t* const kept = rows.data();
      find_bins(sources.searches[chosen[place]].value(), run.values, run.count, bins);
      std::size_t count = 0;
      for (std::size_t at = 0; at < run.count; ++at) {
        const std::uint8_t bin = bins[at];
        kept[count] = run.row(at);
        bins[count] = bin;
        count += static_cast<std::size_t>(bin != zero_bin);
      }
      columns[place].rows.insert(columns[place].rows.end(), kept, kept + count);
      columns[place].bins.insert(columns[place].bins.end(), bins, bins + count);
    });
    for (std::size_t place = 0; place < chosen.size(); ++place) {
      Column& column = columns[place];
      std::size_t at = 0;
      for (std::size_t block = stretch.first_block; block < stretch.end_block; ++block) {
        SparseBlock& sparse = panel.blocks[block];
        const std::size_t offset = blocks[block].first - stretch.first;
        for (const std::size_t end = offset + blocks[block].rows;
             at < column.rows.size() && column.rows[at] < end; ++at) {
          sparse.rows.push_back(column.rows[at] - offset);
          sparse.bins.push_back(column.bins[at]);
        }
        sparse.column_starts[first + place + 1] = sparse.rows.size();
      }
      column.rows.clear();
      column.bins.clear();
    }
  }
  for (std::size_t block = stretch.first_block; block < stretch.end_block; ++block)
    sort_by_row(panel.slots, blocks[block].rows, panel.blocks[block]);
}

const std::uint8_t* BinnedMatrix::column(std::int32_t index, std::size_t block, std::uint8_t* scratch) const {
  const BinnedFeature& feature = features_[index];
  const Panel& panel = *panels_[feature.panel];
  if (!panel.is_sparse)
    return panel.by_column.data() + feature.slot * data_.rows() + data_.blocks()[block].first;
  const SparseBlock& sparse = panel.blocks[block];
  std::fill_n(scratch, data_.blocks()[block].rows, feature.zero_bin);
  for (std::size_t at = sparse.column_starts[feature.slot]; at < sparse.column_starts[feature.slot + 1];
       ++at) {
    scratch[sparse.rows[at]] = sparse.bins[at];
  }
  return scratch;
}

}  // namespace boscage

#include "data/binned_matrix.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <numeric>

namespace boscage {
namespace {

// A sparse entry costs about two dense ones, and each row of a sparse panel about eight.
constexpr double kSparseShare = 0.2;
constexpr std::size_t kFewestSparseFeatures = 16;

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

}  // namespace

BinnedMatrix::BinnedMatrix(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features,
                           int max_bins)
    : data_(data), max_bins_(max_bins) {
  add(team, features);
}

std::vector<BinEdges> BinnedMatrix::edges_of(Team& team, const Sources& sources) const {
  if (sources.known.empty()) return find_bin_edges(team, data_, sources.features, max_bins_);
  std::vector<TrainingFeature> unknown;
  for (std::size_t at = 0; at < sources.known.size(); ++at) {
    if (!sources.is_known(at)) unknown.push_back(sources.features[at]);
  }
  std::vector<BinEdges> edges = find_bin_edges(team, data_, unknown, max_bins_);
  for (std::ptrdiff_t at = 0; at < std::ssize(sources.known); ++at) {
    const auto [matrix, feature] = sources.known[at];
    if (matrix != nullptr) edges.insert(edges.begin() + at, matrix->feature(feature));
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
  std::vector<Panel> panels = lay_out_panels(added);
  team.for_each(added.size(), [&](std::size_t place, int) {
    const BinnedFeature& feature = features_[added[place]];
    const std::size_t at = added[place] - sources.first;
    if (!sources.is_known(at) || panels[feature.panel - panels_.size()].is_sparse)
      sources.searches[at].emplace(feature.edges, kMaxBins);
  });
  const std::vector<Block>& blocks = data_.blocks();
  team.for_each(blocks.size() * panels.size(), [&](std::size_t task, int) {
    Panel& panel = panels[task % panels.size()];
    const std::size_t block = task / panels.size();
    if (panel.is_sparse) {
      panel.blocks[block] = fill_sparse(panel, blocks[block], sources);
    } else {
      fill_dense(panel, block, sources);
      if (panel.by_bundle) fill_bundles(panel, blocks[block]);
    }
  });
  for (Panel& panel : panels) {
    has_sparse_panels_ |= panel.is_sparse;
    panels_.push_back(std::make_shared<const Panel>(std::move(panel)));
  }
}

std::vector<Panel> BinnedMatrix::lay_out_panels(std::span<const std::int32_t> added) {
  std::vector<Panel> panels;
  const auto is_mostly_zero = [&](std::int32_t index) {
    return features_[index].nonzero_share <= kSparseShare;
  };
  const bool has_sparse =
      static_cast<std::size_t>(std::ranges::count_if(added, is_mostly_zero)) >= kFewestSparseFeatures;
  // Features with few bins stand together, to be bundled; the rest keep the order of the table's memory.
  std::vector<std::int32_t> order(added.begin(), added.end());
  std::ranges::stable_sort(order, std::greater{}, [&](std::int32_t index) {
    return std::min<std::size_t>(features_[index].digits(), 128);
  });
  for (const bool is_sparse : {false, true}) {
    for (const std::int32_t index : is_sparse ? added : std::span<const std::int32_t>(order)) {
      if ((has_sparse && is_mostly_zero(index)) != is_sparse) continue;
      BinnedFeature& feature = features_[index];
      const auto has_room = [&](const Panel& panel) {
        return is_sparse ? panel.is_sparse && panel.total_bins + feature.bins() <= Panel::kMaxSparseBins
                         : panel.features.size() < Panel::kMaxDenseFeatures;
      };
      if (panels.empty() || !has_room(panels.back())) panels.push_back({is_sparse});
      Panel& panel = panels.back();
      feature.first_bin = total_bins_;
      feature.panel = panels_.size() + panels.size() - 1;
      feature.slot = panel.features.size();
      panel.features.push_back(index);
      // Dense features start on a cache line of a histogram.
      const std::size_t room = is_sparse ? feature.bins() : 4 * divide_up(feature.bins(), 4);
      panel.total_bins += room;
      if (is_sparse) panel.slot_of_bin.resize(panel.total_bins, feature.slot);
      panel.entries_per_row += is_sparse ? feature.nonzero_share : 1;
      total_bins_ += room;
    }
  }
  for (Panel& panel : panels) {
    if (panel.is_sparse) {
      panel.blocks.resize(data_.blocks().size());
      continue;
    }
    // A power of two keeps each row within one cache line.
    panel.row_stride = std::bit_ceil(panel.features.size());
    panel.by_row = Buffer<std::uint8_t>(data_.rows() * panel.row_stride);
    panel.by_column = Buffer<std::uint8_t>(data_.rows() * panel.features.size());
    lay_out_bundles(panel);
  }
  return panels;
}

void BinnedMatrix::lay_out_bundles(Panel& panel) {
  std::size_t combinations = 256;
  for (const std::int32_t index : panel.features) {
    BinnedFeature& feature = features_[index];
    combinations *= feature.digits();
    if (combinations > 256 || panel.bundle_starts.empty()) {
      panel.bundle_starts.push_back(feature.slot);
      combinations = feature.digits();
    }
    feature.bundle = panel.bundle_starts.size() - 1;
  }
  const std::size_t bundles = panel.bundle_starts.size();
  panel.bundle_starts.push_back(panel.features.size());
  if (5 * bundles > 4 * panel.features.size()) return;
  panel.entries_per_row = static_cast<double>(bundles);
  panel.bundle_stride = std::bit_ceil(bundles);
  panel.by_bundle = Buffer<std::uint8_t>(data_.rows() * panel.bundle_stride);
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
      const auto [matrix, feature] = sources.known[at];
      std::copy_n(matrix->column(feature, index, found), block.rows, column_of(slot));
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

SparseBlock BinnedMatrix::fill_sparse(const Panel& panel, const Block& block, const Sources& sources) const {
  struct Entry {
    std::uint16_t slot;
    std::uint16_t row;
    std::uint8_t bin;
  };
  std::vector<Entry> entries;
  entries.reserve(static_cast<std::size_t>(1.1 * panel.entries_per_row * static_cast<double>(block.rows)));
  SparseBlock sparse{std::vector<std::uint32_t>(block.rows + 2),
                     {},
                     std::vector<std::uint32_t>(panel.features.size() + 2),
                     {},
                     {}};
  std::uint8_t found[kBlockRows];
  std::vector<std::int32_t> of_slot = panel.features;
  for (std::int32_t& index : of_slot) index -= sources.first;
  for_each_run(sources.features, of_slot, block, [&](std::size_t slot, const Run& run) {
    const BinnedFeature& feature = features_[panel.features[slot]];
    find_bins(sources.searches[of_slot[slot]].value(), run.values, run.count, found);
    for (std::size_t at = 0; at < run.count; ++at) {
      if (found[at] == feature.zero_bin) continue;
      entries.push_back(
          {static_cast<std::uint16_t>(slot), static_cast<std::uint16_t>(run.row(at)), found[at]});
      ++sparse.row_starts[run.row(at) + 2];
      ++sparse.column_starts[slot + 2];
    }
  });
  // Two counting sorts. Counts sit two places late, so that advancing each cursor leaves the true starts.
  for (auto* starts : {&sparse.row_starts, &sparse.column_starts}) {
    std::partial_sum(starts->begin(), starts->end(), starts->begin());
  }
  sparse.row_bins = Buffer<std::uint16_t>(entries.size());
  sparse.rows.resize(entries.size());
  sparse.bins.resize(entries.size());
  const std::size_t first_bin = features_[panel.features[0]].first_bin;
  for (const auto [slot, row, bin] : entries) {
    sparse.row_bins[sparse.row_starts[row + 1]++] =
        features_[panel.features[slot]].first_bin - first_bin + bin;
    const std::uint32_t at = sparse.column_starts[slot + 1]++;
    sparse.rows[at] = row;
    sparse.bins[at] = bin;
  }
  return sparse;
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

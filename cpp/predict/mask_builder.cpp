#include "predict/mask_builder.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace boscage {
namespace {

// Rough processor cycles for a row of a sparse table.
constexpr std::size_t kMoveCost = 30;   // for each entry that the trees use
constexpr std::size_t kSpreadCost = 3;  // for each column that they use

constexpr std::size_t kMostSpreadColumns = 256;
constexpr std::size_t kSpreadLine = kMaskRows + 16;  // The odd length avoids cache aliasing.

}  // namespace

MaskBuilder::MaskBuilder(Inputs inputs, const ConditionList& list) : inputs_(std::move(inputs)) {
  std::vector<std::vector<std::uint32_t>> by_input(inputs_.size());
  for (std::uint32_t number = 1; number <= list.size(); ++number)
    by_input[inputs_.of(list[number].feature)].push_back(number);
  places_[0].resize(list.size() + 1, kNever);
  scans_.reserve(inputs_.size());
  for (std::uint32_t input = 0; input < inputs_.size(); ++input) {
    first_scans_.push_back(scans_.size());
    std::vector<std::uint32_t>& numbers = by_input[input];
    if (list[numbers[0]].set.empty()) {
      std::ranges::sort(numbers, {}, [&](std::uint32_t number) { return list[number].threshold; });
      add_scans(input, numbers, list);
    } else {
      add_set_tables(input, numbers, list);
    }
  }
  first_scans_.push_back(scans_.size());
  places_[1] = places_[0];
  const Scan* scan = scans_.data();
  for (const std::vector<std::uint32_t>& numbers : by_input) {
    for (const std::uint32_t number : numbers) {
      if (!list[number].set.empty() || list[number].missing_left == 0) continue;
      while (scan->missing_mask() < places_[0][number]) ++scan;
      places_[1][number] = mask_count();
      missing_left_.push_back({places_[0][number], scan->missing_mask()});
    }
  }
}

void MaskBuilder::add_scans(std::uint32_t input, std::span<const std::uint32_t> numbers,
                            const ConditionList& list) {
  std::vector<double> edges;
  edges.reserve(numbers.size());
  for (std::size_t at = 0; at < numbers.size(); edges.clear()) {
    for (; at < numbers.size(); ++at) {
      const double threshold = list[numbers[at]].threshold;
      if (edges.empty() || threshold != edges.back()) {
        if (edges.size() == BinSearch::kMaxEdges - 1) break;  // The last bin is for missing values.
        edges.push_back(threshold);
      }
      places_[0][numbers[at]] = shared_masks_ + edges.size() - 1;
    }
    const int masks = static_cast<int>(edges.size()) + 1;
    BinSearch search(edges, masks);
    scans_.push_back({input, shared_masks_, masks, search.find(0.0), std::move(search)});
    shared_masks_ += masks;
  }
}

void MaskBuilder::add_set_tables(std::uint32_t input, std::span<const std::uint32_t> numbers,
                                 const ConditionList& list) {
  for (std::size_t at = 0; at < numbers.size(); at += 8, shared_masks_ += 8) {
    std::vector<std::uint8_t> goes_right(2, 0xff);
    for (std::size_t bit = 0; bit < 8 && at + bit < numbers.size(); ++bit) {
      const auto& condition = list[numbers[at + bit]];
      const auto set = condition.set;
      goes_right.resize(std::max(goes_right.size(), set.size() * 32 + 2), 0xff);
      goes_right[0] ^= condition.missing_left << bit;
      for (std::size_t code = 0; code < set.size() * 32; ++code) {
        goes_right[code + 1] ^= (set[code / 32] >> code % 32 & 1) << bit;
      }
      places_[0][numbers[at + bit]] = shared_masks_ + bit;
    }
    set_tables_.push_back({input, shared_masks_, std::move(goes_right)});
  }
}

std::size_t MaskBuilder::spare_masks() const {
  const std::size_t columns = inputs_.columns().size();
  return columns > kMostSpreadColumns ? 0 : (columns + 1) * kSpreadLine * sizeof(double) / kMaskBytes;
}

bool MaskBuilder::build(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const {
  masks[kNever] = {};
  bool any_missing = table.layout == Table::Layout::sparse_rows
                         ? build_sparse_rows(table.sparse, first, count, masks)
                         : build_columns(table, inputs_.columns(), first, count, masks);
  any_missing |= build_derived(table, first, count, masks);
  build_sets(table, first, count, masks);
  if (any_missing) {
    BOSCAGE_KERNEL(subtract_masks)(missing_left_.data(), missing_left_.size(), masks, masks + shared_masks_);
  }
  return any_missing;
}

bool MaskBuilder::build_columns(const Table& table, std::span<const std::uint32_t> columns, std::size_t first,
                                std::size_t count, RowMask* masks) const {
  constexpr std::size_t kBatch = 32;
  alignas(64) std::uint8_t bins[kBatch][kMaskRows];
  if (count < kMaskRows) std::memset(bins, 0, sizeof(bins));
  const auto to_masks = BOSCAGE_KERNEL(masks_from_bins);
  bool any_missing = false;
  for (std::span<const Scan> scans = column_scans(); !scans.empty();) {
    const std::size_t size = std::min(kBatch, scans.size());
    BinnedColumn batch[kBatch];
    for (std::size_t i = 0; i < size; ++i) batch[i] = {columns[scans[i].input], &scans[i].search, bins[i]};
    bin_columns(table, {batch, size}, first, count);
    for (std::size_t i = 0; i < size; ++i)
      any_missing |= to_masks(bins[i], scans[i].masks, masks + scans[i].first_mask);
    scans = scans.subspan(size);
  }
  return any_missing;
}

bool MaskBuilder::build_sparse_rows(const Compressed& matrix, std::size_t first, std::size_t count,
                                    RowMask* masks) const {
  const std::size_t columns = inputs_.columns().size();
  if (columns == 0) return false;
  const std::size_t sampled_rows = std::min<std::size_t>(count, 8);
  std::size_t entries = 0;
  for (std::size_t row = first; row < first + sampled_rows; ++row)
    inputs_.for_each_entry(matrix, row, [&](std::uint32_t /*input*/, std::int64_t /*at*/) { ++entries; });
  if (columns > kMostSpreadColumns || entries * kMoveCost < sampled_rows * columns * kSpreadCost)
    return build_by_moves(matrix, first, count, masks);
  return matrix.values.type == Scalar::f32 ? build_by_spreading<float>(matrix, first, count, masks)
                                           : build_by_spreading<double>(matrix, first, count, masks);
}

// Spreads the block out as a dense table with a column for each input, and one that takes all other entries.
template <class T>
bool MaskBuilder::build_by_spreading(const Compressed& matrix, std::size_t first, std::size_t count,
                                     RowMask* masks) const {
  constexpr Scalar kType = sizeof(T) == sizeof(float) ? Scalar::f32 : Scalar::f64;
  T* const cells = reinterpret_cast<T*>(masks + mask_count());
  Table spread{.rows = count, .columns = inputs_.columns().size(), .dense = {}, .sparse = {}};
  std::vector<std::uint32_t> columns(spread.columns);
  for (std::uint32_t input = 0; input < spread.columns; ++input) {
    columns[input] = input;
    spread.dense.push_back({reinterpret_cast<const char*>(cells + input * kSpreadLine), sizeof(T), kType});
    std::fill_n(cells + input * kSpreadLine, count, static_cast<T>(matrix.absent));
  }
  const auto fill = [&](const auto& read) {
    for (std::size_t row = 0; row < count; ++row) {
      inputs_.for_leading_entries(matrix, first + row, [&](std::size_t input, std::int64_t at) {
        cells[input * kSpreadLine + row] = read(at);
      });
    }
  };
  // A type that the compiler knows leaves no branch in the loop.
  const Strided values = matrix.values;
  if (values.type == kType) {
    fill([&](std::int64_t at) { return read_as<T>(values, at); });
  } else {
    fill([&](std::int64_t at) { return static_cast<T>(read_number(values, at)); });
  }
  return build_columns(spread, columns, 0, count, masks);
}

// Every row starts in the bin of an absent entry, and each stored entry moves one row.
bool MaskBuilder::build_by_moves(const Compressed& matrix, std::size_t first, std::size_t count,
                                 RowMask* masks) const {
  const std::span<const Scan> scans = column_scans();
  std::fill(masks, masks + scans.back().missing_mask() + 1, RowMask{});
  for (std::size_t row = 0; row < count; ++row) {
    inputs_.for_each_entry(matrix, first + row, [&](std::uint32_t input, std::int64_t at) {
      const double value = read_number(matrix.values, at);
      for (std::uint32_t index = first_scans_[input]; index < first_scans_[input + 1]; ++index) {
        const Scan& scan = scans[index];
        for (const int bin : {scan.absent_bin(matrix), int{scan.search.find(value)}}) {
          // Bin 0 has no mask.
          masks[scan.first_mask + bin - 1].bytes[row % kMaskBytes] ^= (bin > 0 ? 1 : 0) << row / kMaskBytes;
        }
      }
    });
  }
  const auto to_masks = BOSCAGE_KERNEL(masks_from_moves);
  bool any_missing = false;
  for (const Scan& scan : scans)
    any_missing |= to_masks(scan.absent_bin(matrix), scan.masks, masks + scan.first_mask);
  return any_missing;
}

bool MaskBuilder::build_derived(const Table& table, std::size_t first, std::size_t count,
                                RowMask* masks) const {
  alignas(64) double values[kMaskRows];
  alignas(64) std::uint8_t bins[kMaskRows] = {};
  bool any_missing = false;
  for (std::size_t index = column_scans().size(); index < scans_.size(); ++index) {
    const Scan& scan = scans_[index];
    if (index == first_scans_[scan.input]) inputs_.other(scan.input).read(table, first, count, values);
    scan.search.find(values, count, bins);
    any_missing |= BOSCAGE_KERNEL(masks_from_bins)(bins, scan.masks, masks + scan.first_mask);
  }
  return any_missing;
}

void MaskBuilder::build_sets(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const {
  std::uint32_t entries[kMaskRows];
  alignas(64) std::uint8_t bytes[kMaskRows] = {};
  for (std::size_t index = 0; index < set_tables_.size(); ++index) {
    const SetTable& sets = set_tables_[index];
    if (index == 0 || sets.input != set_tables_[index - 1].input) {
      double values[kMaskRows];
      inputs_.other(sets.input).read(table, first, count, values);
      std::transform(values, values + count, entries, [](double value) { return category_place(value, 1); });
    }
    const std::uint8_t* goes_right = sets.goes_right.data();
    const std::size_t last = sets.goes_right.size() - 1;
#pragma GCC unroll 4
    for (std::size_t row = 0; row < count; ++row)
      bytes[row] = goes_right[std::min<std::size_t>(entries[row], last)];
    BOSCAGE_KERNEL(masks_from_bits)(bytes, masks + sets.first_mask);
  }
}

}  // namespace boscage

#include "predict/mask_builder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/team.h"

namespace boscage {
namespace {

// Rough processor cycles for a row of a sparse table.
constexpr std::size_t kMoveCost = 30;   // for each entry that the trees use
constexpr std::size_t kSpreadCost = 3;  // for each column that they use

constexpr std::size_t kMostSpreadColumns = 256;

}  // namespace

MaskBuilder::MaskBuilder(Inputs inputs, const ConditionList& list)
    : inputs_(std::move(inputs)), reader_(inputs_), set_tables_(inputs_.size()) {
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
  std::vector<std::uint8_t> goes_right(shared_masks_);
  for (std::uint32_t number = 1; number <= list.size(); ++number)
    goes_right[places_[0][number]] |= list[number].missing_left == 0 ? 1 : 0;
  Scan* scan = scans_.data();
  for (const std::vector<std::uint32_t>& numbers : by_input) {
    for (const std::uint32_t number : numbers) {
      if (!list[number].set.empty() || list[number].missing_left == 0) continue;
      const std::uint32_t place = places_[0][number];
      while (scan->missing_mask() < place) ++scan;
      if (goes_right[place] != 0) places_[1][number] = mask_count();
      (goes_right[place] != 0 ? both_ways_ : scan->only_left)
          .push_back({places_[1][number], place, scan->missing_mask()});
    }
  }
}

bool MaskBuilder::Scan::build(const std::uint8_t* bins, RowMask* all_masks) const {
  return finish(BOSCAGE_KERNEL(masks_from_bins)(bins, masks, all_masks + first_mask), all_masks);
}

bool MaskBuilder::Scan::finish(bool has_missing, RowMask* all_masks) const {
  if (has_missing) BOSCAGE_KERNEL(subtract_masks)(only_left.data(), only_left.size(), all_masks);
  return has_missing;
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
  std::size_t codes = 0;
  for (const std::uint32_t number : numbers) {
    const auto set = list[number].set;
    for (std::size_t word = 0; word < set.size(); ++word) {
      if (set[word] != 0) codes = std::max<std::size_t>(codes, word * 32 + std::bit_width(set[word]));
    }
  }
  SetTables& sets = set_tables_[input];
  sets = {shared_masks_, static_cast<std::uint32_t>(divide_up(numbers.size(), 8)),
          static_cast<std::uint32_t>(codes + 2)};
  sets.goes_right.resize(std::size_t{sets.tables} * sets.size + kMostShuffledPlaces, 0xff);
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    const auto& condition = list[numbers[at]];
    std::uint8_t* const table = &sets.goes_right[at / 8 * sets.size];
    table[0] ^= condition.missing_left << at % 8;
    for (std::size_t code = 0; code < std::min(condition.set.size() * 32, codes); ++code)
      table[code + 1] ^= (condition.set[code / 32] >> code % 32 & 1) << at % 8;
    places_[0][numbers[at]] = shared_masks_ + at;
  }
  shared_masks_ += 8 * sets.tables;
}

std::size_t MaskBuilder::spare_masks() const {
  const std::size_t columns = inputs_.columns().size();
  const std::size_t spread = columns > kMostSpreadColumns ? 0 : (columns + 1) * kBlockLine;
  return std::max(spread, reader_.scratch_doubles()) * sizeof(double) / kMaskBytes;
}

bool MaskBuilder::build(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const {
  masks[kNever] = {};
  bool any_missing = table.layout == Table::Layout::sparse_rows
                         ? build_sparse_rows(table.sparse, first, count, masks)
                         : build_columns(table, inputs_.columns(), first, count, masks);
  reader_.read(table, first, count, reinterpret_cast<double*>(masks + mask_count()),
               [&](std::uint32_t input, const double* values) {
                 any_missing |= build_derived(input, values, count, masks);
               });
  if (any_missing) BOSCAGE_KERNEL(subtract_masks)(both_ways_.data(), both_ways_.size(), masks);
  return any_missing;
}

bool MaskBuilder::build_columns(const Table& table, std::span<const std::uint32_t> columns, std::size_t first,
                                std::size_t count, RowMask* masks) const {
  constexpr std::size_t kBatch = 32;
  alignas(64) std::uint8_t bins[kBatch][kMaskRows];
  if (count < kMaskRows) std::memset(bins, 0, sizeof(bins));
  bool any_missing = false;
  for (std::span<const Scan> scans = column_scans(); !scans.empty();) {
    const std::size_t size = std::min(kBatch, scans.size());
    BinnedColumn batch[kBatch];
    for (std::size_t i = 0; i < size; ++i) batch[i] = {columns[scans[i].input], &scans[i].search, bins[i]};
    bin_columns(table, {batch, size}, first, count);
    for (std::size_t i = 0; i < size; ++i) any_missing |= scans[i].build(bins[i], masks);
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
    spread.dense.push_back({reinterpret_cast<const char*>(cells + input * kBlockLine), sizeof(T), kType});
    std::fill_n(cells + input * kBlockLine, count, static_cast<T>(matrix.absent));
  }
  const auto fill = [&](const auto& read) {
    for (std::size_t row = 0; row < count; ++row) {
      inputs_.for_leading_entries(matrix, first + row, [&](std::size_t input, std::int64_t at) {
        cells[input * kBlockLine + row] = read(at);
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
    any_missing |= scan.finish(to_masks(scan.absent_bin(matrix), scan.masks, masks + scan.first_mask), masks);
  return any_missing;
}

bool MaskBuilder::build_derived(std::uint32_t input, const double* values, std::size_t count,
                                RowMask* masks) const {
  if (set_tables_[input].tables > 0) {
    const SetTables& sets = set_tables_[input];
    BOSCAGE_KERNEL(masks_from_codes)(values, count, sets.goes_right.data(), sets.tables, sets.size,
                                     masks + sets.first_mask);
    return false;
  }
  alignas(64) std::uint8_t bins[kMaskRows];
  std::fill(bins + count, bins + kMaskRows, 0);
  bool any_missing = false;
  for (std::uint32_t index = first_scans_[input]; index < first_scans_[input + 1]; ++index) {
    const Scan& scan = scans_[index];
    scan.search.find(values, count, bins);
    any_missing |= scan.build(bins, masks);
  }
  return any_missing;
}

}  // namespace boscage

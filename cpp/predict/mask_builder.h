// Evaluates each condition once for a block of rows, however many nodes test it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bin_search.h"
#include "predict/conditions.h"
#include "predict/feature_reader.h"
#include "predict/inputs.h"
#include "predict/kernels.h"

namespace boscage {

// A condition's mask holds the rows that go right.
class MaskBuilder {
 public:
  MaskBuilder(Inputs inputs, const ConditionList& list);

  std::size_t mask_count() const { return shared_masks_ + both_ways_.size(); }
  // How many more masks `build` may overwrite.
  std::size_t spare_masks() const;

  // Where a condition's mask is. In a block without missing values, conditions that differ only in their
  // missing direction share one mask.
  std::uint32_t place(std::uint32_t condition, bool any_missing) const {
    return places_[any_missing ? 1 : 0][condition];
  }

  // Builds the masks of `count` rows from row `first`, and returns `any_missing`.
  bool build(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;

 private:
  // As many of an input's thresholds as byte bins can tell apart. Each has a mask, in which missing values go
  // right, and one more mask has the missing values alone.
  struct Scan {
    std::uint32_t input, first_mask;
    int masks;
    int zero_bin;
    BinSearch search;
    std::vector<MaskDifference> only_left{};  // for thresholds at which all splits send missing values left

    int absent_bin(const Compressed& matrix) const { return matrix.absent == 0 ? zero_bin : masks; }
    std::uint32_t missing_mask() const { return first_mask + masks - 1; }

    // Each tells whether the block has missing values.
    bool build(const std::uint8_t* bins, RowMask* all_masks) const;
    bool finish(bool has_missing, RowMask* all_masks) const;
  };

  // One input's category splits. Each eight have a table with a byte for each code, and a bit for each split.
  // The first byte is for missing values, and the last for all codes past the sets.
  struct SetTables {
    std::uint32_t first_mask = 0, tables = 0, size = 0;
    std::vector<std::uint8_t> goes_right{};
  };

  // `numbers` are one input's conditions, by rising threshold.
  void add_scans(std::uint32_t input, std::span<const std::uint32_t> numbers, const ConditionList& list);
  void add_set_tables(std::uint32_t input, std::span<const std::uint32_t> numbers, const ConditionList& list);

  // `columns` tells where in the table each plain numeric input is.
  bool build_columns(const Table& table, std::span<const std::uint32_t> columns, std::size_t first,
                     std::size_t count, RowMask* masks) const;
  bool build_sparse_rows(const Compressed& matrix, std::size_t first, std::size_t count,
                         RowMask* masks) const;
  template <class T>
  bool build_by_spreading(const Compressed& matrix, std::size_t first, std::size_t count,
                          RowMask* masks) const;
  bool build_by_moves(const Compressed& matrix, std::size_t first, std::size_t count, RowMask* masks) const;
  bool build_derived(std::uint32_t input, const double* values, std::size_t count, RowMask* masks) const;

  std::span<const Scan> column_scans() const {
    return {scans_.data(), first_scans_[inputs_.columns().size()]};
  }

  Inputs inputs_;
  FeatureReader reader_;
  std::vector<Scan> scans_;
  std::vector<std::uint32_t> first_scans_;  // for each input, and then the end
  std::vector<SetTables> set_tables_;       // by input
  std::vector<MaskDifference>
      both_ways_;  // for thresholds at which some splits send missing values left, and some right
  std::uint32_t shared_masks_ = kNever + 1;  // those of `both_ways_` come after these
  std::vector<std::uint32_t> places_[2];
};

}  // namespace boscage

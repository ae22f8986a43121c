// The features that some trees split on, so that prediction reads no others.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

// Reads one number, without a call for the usual types.
template <class T = double>
T read_number(const Strided& numbers, std::size_t index) {
  const char* from = numbers.data + static_cast<std::ptrdiff_t>(index) * numbers.stride;
  if (numbers.type == Scalar::f32) {
    float value = 0;
    std::memcpy(&value, from, sizeof(value));
    return value;
  }
  double value = 0;
  if (numbers.type == Scalar::f64) {
    std::memcpy(&value, from, sizeof(value));
  } else {
    numbers.read(index, 1, &value);
  }
  return static_cast<T>(value);
}

// Where a category's value belongs in a table that starts with missing values, and has code 0 at
// `first_code`.
inline std::uint32_t category_place(double value, std::uint32_t first_code) {
  const std::int32_t code = category_code(value);
  return code >= 0 ? first_code + code : std::isnan(value) ? 0 : UINT32_MAX;
}

// A set of numbers that tells each member's place in rising order.
class RankedSet {
 public:
  void insert(std::size_t number);
  // Ends the insertions, and returns the members.
  std::vector<std::uint32_t> seal();

  // A member's place, and for any other number the count of members.
  std::uint32_t rank(std::size_t number) const { return ranks_[std::min(number, ranks_.size() - 1)]; }

 private:
  std::vector<std::uint32_t> ranks_ = {
      0};  // Until the set is sealed, 1 marks a member. The last never is one.
};

// Inputs are numbered: first the plain numeric columns, rising, and then the features of other kinds.
class Inputs {
 public:
  Inputs(const Forest& forest, std::span<const Tree> trees);

  std::size_t size() const { return columns_.size() + others_.size(); }
  const std::vector<std::uint32_t>& columns() const { return columns_; }
  const Feature& other(std::size_t input) const { return features_[others_[input - columns_.size()]]; }

  std::uint32_t of(std::int32_t feature) const {
    return features_[feature].kind == FeatureKind::numeric ? of_column(features_[feature].column)
                                                           : columns_.size() + other_set_.rank(feature);
  }

  // The input that is this plain numeric column, or `columns().size()` if there is none.
  std::uint32_t of_column(std::size_t column) const { return column_set_.rank(column); }

  // Calls visit(input, place in the matrix) for each entry of a sparse row that is a plain numeric input.
  template <class Visit>
  void for_each_entry(const Compressed& matrix, std::size_t row, const Visit& visit) const {
    // Picking the entries first avoids a branch that the processor would often guess wrong.
    constexpr int kBatch = 64;
    std::int64_t picked[kBatch];
    for (std::int64_t at = matrix.starts[row], end = matrix.starts[row + 1]; at < end;) {
      int count = 0;
      for (; at < end && count < kBatch; ++at) {
        picked[count] = at;
        count += static_cast<int>(of_column(matrix.indices[at]) < columns_.size());
      }
      for (int i = 0; i < count; ++i) visit(of_column(matrix.indices[picked[i]]), picked[i]);
    }
  }

 private:
  std::span<const Feature> features_;
  RankedSet column_set_, other_set_;
  std::vector<std::uint32_t> columns_, others_;
};

}  // namespace boscage

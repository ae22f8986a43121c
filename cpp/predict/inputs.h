// The features that some trees split on, so that prediction reads no others.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

template <class T>
T read_as(const Strided& numbers, std::size_t index) {
  T value = 0;
  std::memcpy(&value, numbers.data + static_cast<std::ptrdiff_t>(index) * numbers.stride, sizeof(value));
  return value;
}

// Reads one number, without a call for the usual types.
inline double read_number(const Strided& numbers, std::size_t index) {
  if (numbers.type == Scalar::f32) return read_as<float>(numbers, index);
  if (numbers.type == Scalar::f64) return read_as<double>(numbers, index);
  if (numbers.type == Scalar::i64) return static_cast<double>(read_as<std::int64_t>(numbers, index));
  double value = 0;
  numbers.read(index, 1, &value);
  return value;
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

  // For each number up to the last member: its place, or the count of members if it is none.
  std::span<const std::uint32_t> ranks() const { return ranks_; }

 private:
  std::vector<std::uint32_t> ranks_;  // Until the set is sealed, 1 marks a member.
};

// Inputs are numbered: first the plain numeric columns, rising, and then the features of other kinds.
class Inputs {
 public:
  Inputs(const Forest& forest, std::span<const Tree> trees);

  std::size_t size() const { return columns_.size() + others_.size(); }
  const std::vector<std::uint32_t>& columns() const { return columns_; }
  const Feature& other(std::size_t input) const { return features_[others_[input - columns_.size()]]; }

  std::uint32_t of(std::int32_t feature) const {
    return features_[feature].is_plain() ? column_set_.ranks()[features_[feature].columns[0]]
                                         : columns_.size() + other_set_.ranks()[feature];
  }

  // Calls visit(input, place in the matrix) for the entries of a sparse row, up to the last column that is an
  // input. Those of other columns get the input `columns().size()`, which spares a branch that the processor
  // would often guess wrong.
  template <class Visit>
  void for_leading_entries(const Compressed& matrix, std::size_t row, const Visit& visit) const {
    const std::span<const std::uint32_t> ranks = column_set_.ranks();
    const std::int32_t* const indices = matrix.indices;
    for (std::int64_t at = matrix.starts[row], end = matrix.starts[row + 1];
         at < end && static_cast<std::size_t>(indices[at]) < ranks.size(); ++at) {
      visit(ranks[indices[at]], at);
    }
  }

  // The same for just the entries that are inputs.
  template <class Visit>
  void for_each_entry(const Compressed& matrix, std::size_t row, const Visit& visit) const {
    constexpr std::size_t kBatch = 64;
    struct {
      std::uint32_t input;
      std::int64_t at;
    } picked[kBatch];
    std::size_t count = 0;
    const auto flush = [&] {
      for (std::size_t i = 0; i < count; ++i) visit(picked[i].input, picked[i].at);
      count = 0;
    };
    for_leading_entries(matrix, row, [&, unused = columns_.size()](std::uint32_t input, std::int64_t at) {
      picked[count] = {input, at};
      count += input < unused ? 1 : 0;
      if (count == kBatch) flush();
    });
    flush();
  }

 private:
  std::span<const Feature> features_;
  RankedSet column_set_, other_set_;
  std::vector<std::uint32_t> columns_, others_;
};

}  // namespace boscage

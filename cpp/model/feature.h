// What a tree splits on: one of the user's columns, or a value derived from some of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/table.h"
#include "model/features/kinds.h"

namespace boscage {

class FeatureType;

constexpr std::int64_t pair_key(std::int64_t code, std::int64_t other) { return code << 32 | other; }

// The code in a table cell, or -1 for an unknown level or NaN.
constexpr std::int32_t category_code(double cell) {
  return cell >= 0 && cell <= INT32_MAX ? static_cast<std::int32_t>(cell) : -1;
}

// Plain data, so that one file layout serves every kind. The kind's file in features/ says what the fields
// after `columns` mean, and nothing else should depend on the kind.
struct Feature {
  FeatureKind kind = FeatureKind::numeric;
  std::vector<std::int32_t> columns{};  // all that it reads
  double fallback = 0;
  std::vector<std::int64_t> keys{};
  std::vector<double> values{};
  std::string text{};  // any bytes

  bool operator==(const Feature&) const = default;

  // Its behaviour; see features/feature_type.h.
  const FeatureType& type() const;

  // Whether it is a numeric column itself, which fast paths read straight from the table.
  bool is_plain() const { return kind == FeatureKind::numeric; }

  bool is_split_by_sets() const;

  // Its columns, rising and without repeats. They share its credit equally.
  std::vector<std::int32_t> distinct_columns() const;

  // Throws unless it is safe to use on any table with this many columns.
  void validate(std::size_t table_columns) const;

  // Writes the feature's value for `count` rows, from row `first`.
  void read(const Table& table, std::size_t first, std::size_t count, double* out) const;

  // Its value where its columns all hold the same one of these cells.
  std::vector<double> evaluate(std::span<const double> cells) const;
};

}  // namespace boscage

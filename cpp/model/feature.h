// What a tree splits on: one of the user's columns, or a value derived from one or two of them.
#pragma once

#include <cstdint>
#include <vector>

#include "base/table.h"

namespace boscage {

enum class FeatureKind : std::uint8_t {
  numeric,      // the column itself
  category,     // the column's code, split by sets; NaN for an unknown level
  lookup,       // values[code], or `fallback` for an unknown level
  pair_lookup,  // the value stored under pair_key(code, other code), or `fallback`
  sum,          // column + other; these four are NaN where IEEE arithmetic says so
  difference,
  product,
  ratio,
};

constexpr std::int64_t pair_key(std::int64_t code, std::int64_t other) { return code << 32 | other; }

// The code in a table cell, or -1 for an unknown level or NaN.
constexpr std::int32_t category_code(double cell) {
  return cell >= 0 && cell <= INT32_MAX ? static_cast<std::int32_t>(cell) : -1;
}

struct Feature {
  FeatureKind kind = FeatureKind::numeric;
  std::int32_t column = 0;
  std::int32_t other = -1;  // -1 unless the kind reads two columns
  double fallback = 0;
  std::vector<std::int64_t> keys{};  // pair_lookup only: rising, one for each value
  std::vector<double> values{};

  bool operator==(const Feature&) const = default;

  // Throws unless `read` is safe on any table with this many columns.
  void validate(std::size_t columns) const;

  // Writes the feature's value for `count` rows, from row `first`.
  void read(const Table& table, std::size_t first, std::size_t count, double* out) const;
};

}  // namespace boscage

// What one kind of feature does. A type holds no state: all that was fitted is in the Feature.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/feature.h"

namespace boscage {

class FeatureType {
 public:
  using Codes = std::vector<std::int32_t>;

  // Throws unless all the other methods are safe, on cells of any value. Files are untrusted; only that
  // there are columns, and that they exist, has been checked.
  virtual void validate(const Feature&) const = 0;

  // Writes the value for `count` rows, from row `first`; NaN is missing. Prediction calls this for single
  // rows too, so it should not allocate.
  virtual void read(const Feature&, const Table&, std::size_t first, std::size_t count,
                    double* out) const = 0;

  // The name that users see, with "{}" for each column in turn. It holds no text from the model.
  virtual std::string name_pattern(const Feature&) const = 0;

  // Whether its values are codes from 0, which a split divides into two sets.
  virtual bool is_split_by_sets(const Feature&) const { return false; }

  // Names for those codes, where they do not stand for the levels of a column.
  virtual std::vector<std::string> code_labels(const Feature&) const { return {}; }

  // How many codes there are, given the number of levels of each of the table's columns.
  virtual std::size_t code_count(const Feature& feature, std::span<const std::int32_t> level_counts) const {
    const std::size_t labels = code_labels(feature).size();
    return labels > 0 ? labels : level_counts[feature.columns[0]];
  }

  // Whether it is arithmetic on several numbers. Such features are many, so on few rows they get fewer bins.
  virtual bool combines_numbers() const { return false; }

  // The largest size, over these rows, of the terms that cancel in its value. Bins allow for their rounding.
  virtual double cancellation(const Feature&, const Table&, std::size_t /*first*/,
                              std::size_t /*count*/) const {
    return 0;
  }

  // The codes of `columns[place]` that it can tell from an unseen level. No answer means all of them.
  virtual std::optional<Codes> known_codes(const Feature&, std::size_t /*place*/) const { return {}; }

  // Called only if `known_codes` answers. Code c of `columns[place]` becomes `new_codes[c]`, in the same
  // order, or an unseen level if that is -1 or past the end. Known codes become unseen only in a feature of
  // one column that is split by thresholds.
  virtual void renumber(Feature&, std::size_t /*place*/, const Codes& /*new_codes*/) const {}

  // The tokens of its column's vocabulary that it reads.
  virtual Codes tokens(const Feature&) const { return {}; }

  // Token `kept[t]` becomes t. They rise, and include all that it reads.
  virtual void keep_tokens(Feature&, const Codes& /*kept*/) const {}

 protected:
  ~FeatureType() = default;
};

// Each is defined in its kind's file.
namespace feature_types {
#define BOSCAGE_KIND(name) extern const FeatureType& name;
BOSCAGE_FEATURE_KINDS(BOSCAGE_KIND)
#undef BOSCAGE_KIND
}  // namespace feature_types

// Replaces each of `count` values by combine(value, that row's cell of `column`).
template <class Combine>
void combine_with(const Table& table, std::size_t column, std::size_t first, std::size_t count,
                  double* values, const Combine& combine) {
  constexpr std::size_t kChunk = 256;
  double cells[kChunk];
  for (std::size_t done = 0; done < count; done += kChunk) {
    const std::size_t size = std::min(kChunk, count - done);
    table.read(column, first + done, size, cells);
    std::transform(values + done, values + done + size, cells, values + done, combine);
  }
}

inline bool has_rising_keys(const Feature& feature) {
  return std::ranges::adjacent_find(feature.keys, std::greater_equal{}) == feature.keys.end();
}

}  // namespace boscage

// A number stored for each of some whole rows. Any other row gets `fallback`.
#include "model/features/row_lookup.h"

#include <cmath>
#include <functional>

#include "base/require.h"
#include "model/features/keyed.h"

namespace boscage {
namespace {

class RowLookup : public KeyedType {
 public:
  void validate(const Feature& feature) const override {
    const std::size_t factors = 2 * feature.columns.size();
    require(feature.values.size() == factors + feature.keys.size() &&
                std::ranges::adjacent_find(feature.keys, std::greater_equal{}) == feature.keys.end(),
            "a feature's keys must rise and match its values");
    double total = 0;
    for (std::size_t at = 1; at < factors; at += 2) total += std::abs(feature.values[at]);
    require(total < 0x1p60, "the weights of a row's key are out of range");
  }

  void read_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                 std::int64_t* keys) const override {
    double sums[kMostRows];
    read_row_keys(feature, table, first, count, sums);
    std::transform(sums, sums + count, keys, [](double sum) { return static_cast<std::int64_t>(sum); });
  }

  std::string name_pattern(const Feature& feature) const override {
    std::string pattern = "repeat({}";
    for (std::size_t at = 1; at < feature.columns.size(); ++at) pattern += ", {}";
    return pattern + ")";
  }
};

constexpr RowLookup kRowLookup;

}  // namespace

void read_row_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                   double* keys) {
  std::fill_n(keys, count, 0);
  for (std::size_t at = 0; at < feature.columns.size(); ++at) {
    const double scale = feature.values[2 * at];
    const double weight = feature.values[2 * at + 1];
    combine_with(table, feature.columns[at], first, count, keys, [&](double sum, double cell) {
      const double scaled = cell * scale;
      const double bounded = std::isnan(scaled) ? 3 : std::clamp(scaled, -2.0, 2.0);
      const double spread = bounded * (0x1p29 + 1);  // Veltkamp's splitting, which ONNX can follow exactly
      return sum + (spread - (spread - bounded)) * weight;
    });
  }
  std::transform(keys, keys + count, keys, [](double key) { return std::trunc(key); });
}

const FeatureType& feature_types::row_lookup = kRowLookup;

}  // namespace boscage

// A number stored for each of some whole rows. Any other row gets `fallback`.
//
// `values` has a scale and a weight for each column, and then one for each key. A row's key is the whole part
// of the weighted sum of its scaled cells, each rounded to float32's 24 bits so that it is known in either
// type.
#include <cmath>

#include "base/require.h"
#include "model/features/keyed.h"

namespace boscage {
namespace {

class RowLookup : public KeyedType {
 public:
  void validate(const Feature& feature) const override {
    const std::size_t factors = 2 * feature.columns.size();
    require(feature.values.size() == factors + feature.keys.size() && has_rising_keys(feature),
            "a feature's keys must rise and match its values");
    double total = 0;
    for (std::size_t at = 1; at < factors; at += 2) total += std::abs(feature.values[at]);
    require(total < 0x1p60, "the weights of a row's key are out of range");
  }

  void read_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                 std::int64_t* keys) const override {
    double sums[kMostRows];
    std::fill_n(sums, count, 0);
    for (std::size_t at = 0; at < feature.columns.size(); ++at) {
      const double scale = feature.values[2 * at];
      const double weight = feature.values[2 * at + 1];
      combine_with(table, feature.columns[at], first, count, sums, [&](double sum, double cell) {
        const double scaled = cell * scale;
        const double bounded = std::isnan(scaled) ? 3 : std::clamp(scaled, -2.0, 2.0);
        const double spread = bounded * (0x1p29 + 1);  // Veltkamp's splitting, which ONNX can follow exactly
        return sum + (spread - (spread - bounded)) * weight;
      });
    }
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

const FeatureType& feature_types::row_lookup = kRowLookup;

}  // namespace boscage

// A column as it is: a number, or a category's code.
#include <cmath>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

class Numeric : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1, "a plain feature must read one column");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    table.read(feature.columns[0], first, count, out);
  }

  std::string name_pattern(const Feature&) const override { return "{}"; }
};

// An unseen level is missing.
class Category : public Numeric {
 public:
  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    Numeric::read(feature, table, first, count, out);
    std::transform(out, out + count, out, [](double cell) { return cell >= 0 ? cell : std::nan(""); });
  }

  bool is_split_by_sets(const Feature&) const override { return true; }
};

constexpr Numeric kNumeric;
constexpr Category kCategory;

}  // namespace

const FeatureType& feature_types::numeric = kNumeric;
const FeatureType& feature_types::category = kCategory;

}  // namespace boscage

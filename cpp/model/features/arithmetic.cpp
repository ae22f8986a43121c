// The sum, difference, product or ratio of two columns. It is NaN where IEEE arithmetic says so.
#include <cmath>
#include <functional>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

template <class Operation, char Sign>
class Arithmetic : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 2, "an arithmetic feature must read two columns");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    table.read(feature.columns[0], first, count, out);
    combine_with(table, feature.columns[1], first, count, out, Operation{});
  }

  std::string name_pattern(const Feature&) const override { return std::string("{} ") + Sign + " {}"; }

  bool combines_numbers() const override { return true; }

  double cancellation(const Feature& feature, const Table& table, std::size_t first,
                      std::size_t count) const override {
    if (Sign != '+' && Sign != '-') return 0;
    std::vector<double> sizes(count);
    table.read(feature.columns[0], first, count, sizes.data());
    combine_with(table, feature.columns[1], first, count, sizes.data(), [](double a, double b) {
      return std::abs(a + b) < HUGE_VAL ? 2 * std::min(std::abs(a), std::abs(b)) : 0;
    });
    return std::ranges::max(sizes);
  }
};

constexpr Arithmetic<std::plus<>, '+'> kSum;
constexpr Arithmetic<std::minus<>, '-'> kDifference;
constexpr Arithmetic<std::multiplies<>, '*'> kProduct;
constexpr Arithmetic<std::divides<>, '/'> kRatio;

}  // namespace

const FeatureType& feature_types::sum = kSum;
const FeatureType& feature_types::difference = kDifference;
const FeatureType& feature_types::product = kProduct;
const FeatureType& feature_types::ratio = kRatio;

}  // namespace boscage

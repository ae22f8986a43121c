// The sum, difference, product or ratio of two columns. It is NaN where IEEE arithmetic says so.
#include "model/features/arithmetic.h"

#include <cmath>
#include <cstdint>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

template <char Sign>
class Arithmetic : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 2, "an arithmetic feature must read two columns");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    alignas(64) double buffer[kChunkRows];
    for (std::size_t done = 0; done < count; done += kChunkRows) {
      const std::size_t size = std::min(kChunkRows, count - done);
      BOSCAGE_KERNEL(combine_pairs)(
          Sign, doubles_of(table, feature.columns[0], first + done, size, out + done),
          doubles_of(table, feature.columns[1], first + done, size, buffer), size, out + done);
    }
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

constexpr Arithmetic<'+'> kSum;
constexpr Arithmetic<'-'> kDifference;
constexpr Arithmetic<'*'> kProduct;
constexpr Arithmetic<'/'> kRatio;

}  // namespace

const double* doubles_of(const Table& table, std::size_t column, std::size_t first, std::size_t count,
                         double* buffer) {
  if (table.layout == Table::Layout::dense) {
    const Strided& cells = table.dense[column];
    const char* const start = cells.data + static_cast<std::ptrdiff_t>(first) * cells.stride;
    if (cells.type == Scalar::f64 && (count == 1 || cells.stride == sizeof(double)) &&
        reinterpret_cast<std::uintptr_t>(start) % alignof(double) == 0) {
      return reinterpret_cast<const double*>(start);
    }
  }
  table.read(column, first, count, buffer);
  return buffer;
}

const FeatureType& feature_types::sum = kSum;
const FeatureType& feature_types::difference = kDifference;
const FeatureType& feature_types::product = kProduct;
const FeatureType& feature_types::ratio = kRatio;

}  // namespace boscage

// A sum of columns, each times its entry of `values`. It is NaN if any of them is.
#include <cmath>
#include <cstdio>

#include "base/require.h"
#include "model/features/arithmetic.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

class WeightedSum : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.values.size() == feature.columns.size(), "a weighted sum needs a weight for each column");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    alignas(64) double buffers[kMostTerms][kChunkRows];
    for (std::size_t done = 0; done < count; done += kChunkRows) {
      const std::size_t size = std::min(kChunkRows, count - done);
      for (std::size_t at = 0; at < feature.columns.size(); at += kMostTerms) {
        const std::size_t terms = std::min(kMostTerms, feature.columns.size() - at);
        const double* cells[kMostTerms];
        for (std::size_t term = 0; term < terms; ++term)
          cells[term] = doubles_of(table, feature.columns[at + term], first + done, size, buffers[term]);
        BOSCAGE_KERNEL(add_terms)(cells, &feature.values[at], terms, size, at == 0, out + done);
      }
    }
  }

  std::string name_pattern(const Feature& feature) const override {
    std::string pattern;
    for (const double weight : feature.values) {
      pattern += pattern.empty() ? (weight < 0 ? "-" : "") : (weight < 0 ? " - " : " + ");
      char factor[32] = "";
      if (std::abs(weight) != 1) std::snprintf(factor, sizeof(factor), "%.6g * ", std::abs(weight));
      pattern.append(factor).append("{}");
    }
    return pattern;
  }

  bool combines_numbers() const override { return true; }

  double cancellation(const Feature& feature, const Table& table, std::size_t first,
                      std::size_t count) const override {
    std::vector<double> sizes(count);
    for (std::size_t at = 0; at < feature.columns.size(); ++at) {
      combine_with(table, feature.columns[at], first, count, sizes.data(), [&](double size, double cell) {
        return std::isfinite(cell) ? size + std::abs(cell * feature.values[at]) : size;
      });
    }
    return std::ranges::max(sizes);
  }
};

constexpr WeightedSum kWeightedSum;

}  // namespace

const FeatureType& feature_types::weighted_sum = kWeightedSum;

}  // namespace boscage

// Features of a row's vector. A table without vectors, or with too narrow ones, gives them no value.
#include <cmath>
#include <numeric>

#include "base/contents.h"
#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

template <class OfVector>
void read_vectors(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                  std::size_t least_width, double* out, const OfVector& of_vector) {
  const Contents* const contents = table.contents_of(feature.columns[0]);
  const bool fits = contents != nullptr && contents->vectors.width >= least_width;
  for (std::size_t row = 0; row < count; ++row)
    out[row] =
        fits ? of_vector(contents->vectors.values, (first + row) * contents->vectors.width) : std::nan("");
}

// `fallback` plus the product with `values`. It is rounded to float32, so that the order of the sum does not
// show.
class Projection : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1 && !feature.values.empty(),
            "a projection needs a column and weights");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    const std::span weights(feature.values);
    read_vectors(feature, table, first, count, weights.size(), out,
                 [&](const Strided& values, std::size_t start) {
                   constexpr std::size_t kChunk = 256;
                   double chunk[kChunk];
                   double sums[8] = {feature.fallback};
                   for (std::size_t done = 0; done < weights.size(); done += kChunk) {
                     const std::size_t size = std::min(kChunk, weights.size() - done);
                     values.read(start + done, size, chunk);
                     std::size_t at = 0;
                     for (; at + 8 <= size; at += 8) {
                       for (std::size_t lane = 0; lane < 8; ++lane)
                         sums[lane] += chunk[at + lane] * weights[done + at + lane];
                     }
                     for (; at < size; ++at) sums[0] += chunk[at] * weights[done + at];
                   }
                   return static_cast<double>(static_cast<float>(std::accumulate(sums, sums + 8, 0.0)));
                 });
  }

  std::string name_pattern(const Feature&) const override { return "projection({})"; }
};

// The number at the place `keys[0]`.
class Coordinate : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1 && feature.keys.size() == 1 && feature.keys[0] >= 0 &&
                feature.keys[0] <= INT32_MAX,
            "a coordinate needs a column and a place");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    const auto place = static_cast<std::size_t>(feature.keys[0]);
    read_vectors(feature, table, first, count, place + 1, out, [&](const Strided& values, std::size_t start) {
      double value = 0;
      values.read(start + place, 1, &value);
      return value;
    });
  }

  std::string name_pattern(const Feature& feature) const override {
    return "{}[" + std::to_string(feature.keys[0]) + "]";
  }
};

constexpr Projection kProjection;
constexpr Coordinate kCoordinate;

}  // namespace

const FeatureType& feature_types::projection = kProjection;
const FeatureType& feature_types::coordinate = kCoordinate;

}  // namespace boscage

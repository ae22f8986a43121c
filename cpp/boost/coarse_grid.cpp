#include "boost/coarse_grid.h"

#include <cmath>

#include "base/fixed_point.h"
#include "data/role.h"

namespace boscage {
namespace {

// The mean row gets 256 to 512 steps. One of over eight times its size may not fit a word, and is then added
// at full width.
constexpr int kMeanRowBits = 9;

// A few outliers or huge weights can own the mean, and would leave the other rows nothing.
constexpr std::size_t kCheckedRows = 512;
constexpr double kMostLostShare = 1.0 / 32;

}  // namespace

std::optional<Quantizer> coarse_grid(Team& team, const RowState& state, const Dataset& data,
                                     const RowSource& source, GradientMass mass, double rows) {
  Quantizer grid = source.quantizer;
  grid.gradient_scale = std::min(grid.gradient_scale, scale_to_bits(mass.gradient / rows, kMeanRowBits));
  grid.hessian_scale = std::min(grid.hessian_scale, scale_to_bits(mass.hessian / rows, kMeanRowBits));
  const std::vector<double> counts =
      state.sum_sample(team, 2, kCheckedRows, source.is_out_of_bag, [&](std::size_t row, double* count) {
        const double weight = grid.whole_weights ? 1 : data.weight(row);
        const double gradient = std::abs(source.gradients[row].first) * weight * grid.gradient_scale;
        const double hessian = source.gradients[row].second * weight * grid.hessian_scale;
        count[0] += 1;
        count[1] += (gradient > 0 && gradient < 1) || hessian < 1 ? 1 : 0;
      });
  if (counts[1] >= kMostLostShare * counts[0]) return std::nullopt;
  return grid;
}

}  // namespace boscage

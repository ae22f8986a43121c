#include "boost/best_constant.h"

#include <algorithm>
#include <cmath>

#include "boost/tree_fitter.h"

namespace boscage {

// Where no formula gives it, boosting does: trees of one leaf, unshrunk, are Newton's method for a constant.
std::vector<double> best_constant(Team& team, const FeatureSet& features, const Loss& loss,
                                  const double* offsets, RowState& rows) {
  auto [constants, is_best] = loss.guess_constant(team, rows.roles());
  if (is_best && (offsets == nullptr || loss.ignores_constants())) return constants;
  BoostSettings settings;
  settings.styles[0].max_depth = 0;
  settings.learning_rate = 1;
  TreeFitter fitter(features, loss, settings, rows);
  rows.reset(team, constants, offsets);
  double first_step = 0;
  for (std::int32_t round = 0; round < 100; ++round) {
    const double loss_before = rows.mean_losses().training;
    std::vector<double> moved = constants;
    double step = 0;
    for (const Tree& tree : fitter.fit_round(team, round)) {
      moved[tree.output] += tree.values[0];
      step = std::max(step, std::abs(tree.values[0]));
    }
    // A refitted leaf is exact at once, and a Newton step that overshoots is halved from then on.
    if (loss.refits_leaves()) return moved;
    if (rows.mean_losses().training > loss_before + 1e-5 * std::abs(loss_before)) {
      settings.learning_rate /= 2;
      rows.reset(team, constants, offsets);
      continue;
    }
    constants = moved;
    first_step = std::max(first_step, step);
    if (step <= 1e-5 * first_step) break;
  }
  return constants;
}

}  // namespace boscage

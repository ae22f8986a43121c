#include "boost/replay.h"

#include <algorithm>

#include "model/levels.h"
#include "predict/predictor.h"

namespace boscage {

std::vector<double> replay(Team& team, const Dataset& data, const Forest& earlier, const double* offsets,
                           const std::vector<TrainingFeature>& fitted) {
  std::vector<Feature> redirected = earlier.features();
  std::vector<const float*> extra_columns;
  for (Feature& feature : redirected) {
    const auto same = std::ranges::find_if(
        fitted, [&](const TrainingFeature& made) { return is_remainder_of(feature, made.feature); });
    if (same == fitted.end() || same->out_of_fold.empty()) continue;
    feature = {FeatureKind::numeric, {static_cast<std::int32_t>(data.columns() + extra_columns.size())}};
    extra_columns.push_back(same->out_of_fold.data());
  }
  const auto copy = [&](std::size_t columns, std::vector<Feature> read) {
    return std::make_shared<Forest>(columns, std::move(read), earlier.trees(), earlier.base_scores(),
                                    earlier.link());
  };
  const Predictor for_training(copy(data.columns() + extra_columns.size(), std::move(redirected)));
  const Predictor for_validation(copy(data.columns(), earlier.features()));
  std::vector<double> scores(data.rows() * earlier.outputs());
  // In the order of the first fit's additions, so that continuing gives the bits of one longer fit.
  for (std::size_t at = 0; at < scores.size(); ++at) {
    scores[at] = earlier.base_scores()[at % earlier.outputs()] + (offsets != nullptr ? offsets[at] : 0);
  }
  // The parts of one table follow each other, in order.
  team.for_each(data.blocks().size(), [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    if (block.table_row != 0) return;
    Table table = *block.table;
    for (const float* values : block.is_validation ? decltype(extra_columns){} : extra_columns) {
      table.dense.push_back(
          {reinterpret_cast<const char*>(values + block.first), sizeof(float), Scalar::f32});
      ++table.columns;
    }
    const Predictor& predictor = block.is_validation ? for_validation : for_training;
    predictor.add_rounds(table, 1, 0, earlier.rounds(), &scores[block.first * earlier.outputs()]);
  });
  return scores;
}

}  // namespace boscage

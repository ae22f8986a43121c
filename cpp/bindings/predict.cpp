#include "base/require.h"
#include "bindings/bindings.h"
#include "predict/reference.h"

namespace boscage {

void bind_predict(py::module_& module) {
  module.def("reference_scores", [](const Forest& forest, const HeldTable& table) {
    require(table.columns == forest.columns(), "the table's columns do not match the model's");
    Array<double> scores({table.rows, forest.outputs()});
    reference_scores(forest, table, scores.mutable_data());
    return scores;
  });
}

}  // namespace boscage

#include <memory>

#include "base/natural_log.h"
#include "base/require.h"
#include "bindings/bindings.h"
#include "predict/predictor.h"
#include "predict/reference.h"

namespace boscage {
namespace {

Array<double> predict(const Predictor& predictor, const HeldTable& table, int threads, bool inverse_link) {
  Array<double> scores({table.rows, predictor.forest().outputs()});
  double* const out = scores.mutable_data();
  {
    const py::gil_scoped_release release;
    predictor.predict(table, threads, inverse_link, out);
  }
  return scores;
}

void add_rounds(const Predictor& predictor, const HeldTable& table, int threads, std::size_t first,
                std::size_t last, Array<double>& scores) {
  require(static_cast<std::size_t>(scores.size()) == table.rows * predictor.forest().outputs(),
          "the scores must have a value for each row and output");
  double* const out = scores.mutable_data();
  const py::gil_scoped_release release;
  predictor.add_rounds(table, threads, first, last, out);
}

Array<double> inverted(Link link, const Array<double>& scores) {
  require(scores.ndim() == 2 && scores.shape(1) > 0, "the scores must have a column for each output");
  Array<double> copy({scores.shape(0), scores.shape(1)}, scores.data());
  BOSCAGE_KERNEL(invert_link)(link, copy.mutable_data(), copy.shape(0), copy.shape(1));
  return copy;
}

Array<std::int32_t> leaves(const Predictor& predictor, const HeldTable& table, int threads) {
  Array<std::int32_t> nodes({table.rows, predictor.forest().trees().size()});
  std::int32_t* const out = nodes.mutable_data();
  {
    const py::gil_scoped_release release;
    predictor.leaves(table, threads, out);
  }
  return nodes;
}

}  // namespace

void bind_predict(py::module_& module) {
  module.def("reference_scores", [](const Forest& forest, const HeldTable& table) {
    require(table.columns == forest.columns(), "the table's columns do not match the model's");
    Array<double> scores({table.rows, forest.outputs()});
    reference_scores(forest, table, scores.mutable_data());
    return scores;
  });
  module.def("invert_link", &inverted);
  module.def("natural_log", py::vectorize(natural_log));
  py::class_<Predictor>(module, "Predictor")
      .def(py::init<std::shared_ptr<Forest>>(), py::arg().none(false))
      .def("predict", &predict)
      // A converted copy of the scores would take the sums and be thrown away.
      .def("add_rounds", &add_rounds, py::arg(), py::arg(), py::arg(), py::arg(), py::arg().noconvert())
      .def("invert_link",
           [](const Predictor& predictor, const Array<double>& scores) {
             return inverted(predictor.forest().link(), scores);
           })
      .def("leaves", &leaves)
      .def("useful_threads", &Predictor::useful_threads);
}

}  // namespace boscage

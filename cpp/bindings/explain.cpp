#include <memory>
#include <vector>

#include "base/platform.h"
#include "bindings/bindings.h"
#include "explain/explainer.h"
#include "explain/interventional.h"

namespace boscage {
namespace {

// The system may grant more than it has, and end the process once the pages are written.
Array<double> zeros_that_fit(const std::vector<std::size_t>& shape) {
  double bytes = sizeof(double);
  for (const std::size_t size : shape) bytes *= static_cast<double>(size);
  const auto memory = static_cast<double>(physical_memory_bytes());
  if (bytes > memory) {
    const py::str message(
        "SHAP values of shape {} need {:,.1f} GB, and this machine has {:,.1f} GB; explain fewer rows at a "
        "time");
    py::set_error(PyExc_MemoryError, message.format(py::tuple(py::cast(shape)), bytes / 1e9, memory / 1e9));
    throw py::error_already_set();
  }
  return py::module_::import("numpy").attr("zeros")(shape);
}

void raise_if_interrupted() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

template <auto Add, int ColumnAxes>
Array<double> explain(const Explainer& explainer, const HeldTable& table, int threads) {
  std::vector<std::size_t> shape(ColumnAxes + 2, explainer.forest().columns());
  shape.front() = table.rows;
  shape.back() = explainer.forest().outputs();
  Array<double> values = zeros_that_fit(shape);
  double* const out = values.mutable_data();
  {
    const py::gil_scoped_release released;
    (explainer.*Add)(table, threads, out, raise_if_interrupted);
  }
  return values;
}

Array<double> interventional_values(const Forest& forest, const HeldTable& table, const HeldTable& background,
                                    int threads) {
  Array<double> values = zeros_that_fit({table.rows, forest.columns(), forest.outputs()});
  double* const out = values.mutable_data();
  {
    const py::gil_scoped_release released;
    add_interventional_values(forest, table, background, threads, out, raise_if_interrupted);
  }
  return values;
}

}  // namespace

void bind_explain(py::module_& module) {
  module.def("interventional_values", &interventional_values);
  py::class_<Explainer>(module, "Explainer")
      .def(py::init([](std::shared_ptr<Forest> forest) {
             const py::gil_scoped_release released;
             return std::make_unique<Explainer>(std::move(forest));
           }),
           py::arg("forest").none(false))
      .def("expected_values",
           [](const Explainer& explainer) { return to_numpy(explainer.expected_values()); })
      .def("shap_values", &explain<&Explainer::add_shap_values, 1>)
      .def("interaction_values", &explain<&Explainer::add_interaction_values, 2>);
}

}  // namespace boscage

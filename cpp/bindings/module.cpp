#include "base/isa.h"
#include "base/limits.h"
#include "base/team.h"
#include "bindings/bindings.h"

namespace boscage {
namespace {

// Left to itself, pybind11 aborts under `object.__reduce__`, which old pickle protocols and skops call, and
// runs methods on raw memory when `__new__` was not followed by `__init__`.
void guard_classes(const py::module_& module) {
  for (const py::handle type : module.attr("__dict__").attr("values")()) {
    if (!py::isinstance<py::type>(type)) continue;
    auto* info = py::detail::get_type_info(reinterpret_cast<PyTypeObject*>(type.ptr()));
    if (info == nullptr) continue;
    info->operator_new = [](std::size_t) -> void* {
      throw py::type_error("the object was never initialised");
    };
    const auto reduce = [type](const py::object& self) {
      if (!py::hasattr(type, "__setstate__"))
        throw py::type_error("cannot pickle " + std::string(py::str(type)));
      return py::make_tuple(py::module_::import("copyreg").attr("__newobj__"), py::make_tuple(type),
                            self.attr("__getstate__")());
    };
    type.attr("__reduce__") = py::cpp_function(reduce, py::is_method(type));
  }
}

}  // namespace
}  // namespace boscage

PYBIND11_MODULE(_core, module) {
  using namespace boscage;
  pybind11::enum_<Isa>(module, "Isa")
      .value("baseline", Isa::baseline)
      .value("avx2", Isa::avx2)
      .value("avx512", Isa::avx512);
  module.def("active_isa", &active_isa);
  module.def("limit_isa", &limit_isa);
  module.def("default_thread_count", &default_thread_count);
  module.def("processor_count", &processor_count);
  module.attr("MAX_ROWS") = kMaxRows;
  module.attr("MAX_COLUMNS") = kMaxColumns;
  module.attr("MAX_OUTPUTS") = kMaxOutputs;

  bind_enums(module);
  bind_table(module);
  bind_forest(module);
  bind_text(module);
  bind_predict(module);
  bind_problem(module);
  bind_training(module);
  bind_explain(module);
  guard_classes(module);  // last, so that it sees every class
}

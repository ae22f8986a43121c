#include "base/isa.h"
#include "base/limits.h"
#include "base/team.h"
#include "bindings/bindings.h"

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
  bind_predict(module);
  bind_problem(module);
  bind_training(module);
  bind_explain(module);
}

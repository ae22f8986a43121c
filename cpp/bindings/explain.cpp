#include "bindings/bindings.h"

namespace boscage {

void bind_explain(py::module_&) {}

}  // namespace boscage

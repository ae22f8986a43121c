#include <pybind11/native_enum.h>

#include "bindings/bindings.h"
#include "data/role.h"
#include "model/features/kinds.h"
#include "model/link.h"

namespace boscage {

void bind_enums(py::module_& module) {
  py::native_enum<Link>(module, "Link", "enum.IntEnum")
      .value("identity", Link::identity)
      .value("logit", Link::logit)
      .value("half_logit", Link::half_logit)
      .value("softmax", Link::softmax)
      .value("log", Link::log)
      .value("sorted", Link::sorted)
      .finalize();
  py::native_enum<Role>(module, "Role", "enum.IntEnum")
      .value("trains", kTrains)
      .value("held_out", kHeldOut)
      .value("unused", kUnused)
      .finalize();
  py::native_enum<FeatureKind> kinds(module, "FeatureKind", "enum.IntEnum");
#define BOSCAGE_KIND(name) kinds.value(#name, FeatureKind::name);
  BOSCAGE_FEATURE_KINDS(BOSCAGE_KIND)
#undef BOSCAGE_KIND
  kinds.finalize();
}

}  // namespace boscage

#include <memory>
#include <string>

#include "bindings/bindings.h"
#include "model/forest_arrays.h"

namespace boscage {
namespace {

std::shared_ptr<Forest> from_arrays(const py::dict& named) {
  ForestArrays arrays;
  arrays.for_each([&]<class T>(const char* name, std::vector<T>& items) {
    if (!named.contains(name) || !py::isinstance<py::array_t<T>>(named[name])) {
      throw py::value_error(std::string("the model lacks an array of the right type for ") + name);
    }
    const auto array = named[name].cast<Array<T>>();
    items.assign(array.data(), array.data() + array.size());
  });
  return std::make_shared<Forest>(unflatten(arrays));
}

py::dict to_arrays(const Forest& forest) {
  py::dict named;
  flatten(forest).for_each([&](const char* name, const auto& items) { named[name] = to_numpy(items); });
  return named;
}

Array<std::int32_t> tree_rounds(const Forest& forest) {
  std::vector<std::int32_t> rounds;
  for (const Tree& tree : forest.trees()) rounds.push_back(tree.round);
  return to_numpy(rounds);
}

}  // namespace

void bind_forest(py::module_& module) {
  py::class_<Forest, std::shared_ptr<Forest>>(module, "Forest")
      .def(py::init(&from_arrays))
      .def("arrays", &to_arrays)
      .def("base_scores", [](const Forest& forest) { return to_numpy(forest.base_scores()); })
      .def("tree_rounds", &tree_rounds)
      .def("column_gains", [](const Forest& forest) { return to_numpy(forest.column_gains()); })
      .def_property_readonly("link", [](const Forest& forest) { return static_cast<int>(forest.link()); })
      .def_property_readonly("columns", &Forest::columns)
      .def_property_readonly("outputs", &Forest::outputs)
      .def_property_readonly("rounds", &Forest::rounds);
}

}  // namespace boscage

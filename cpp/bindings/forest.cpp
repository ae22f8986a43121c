#include <algorithm>
#include <memory>
#include <string>

#include "base/limits.h"
#include "base/require.h"
#include "bindings/bindings.h"
#include "model/adjust.h"
#include "model/compact_forest.h"
#include "model/features/feature_type.h"
#include "model/forest_arrays.h"
#include "model/forest_builder.h"
#include "model/levels.h"

namespace boscage {
namespace {

template <class T>
Array<T> array_named(const py::dict& named, const char* name) {
  if (!named.contains(name) || !py::isinstance<py::array_t<T>>(named[name])) {
    throw py::value_error(std::string("the model lacks an array of the right type for ") + name);
  }
  return named[name].cast<Array<T>>();
}

std::shared_ptr<Forest> from_arrays(const py::dict& named) {
  ForestArrays arrays;
  arrays.for_each([&]<class T>(const char* name, std::vector<T>& items) {
    const Array<T> array = array_named<T>(named, name);
    items.assign(array.data(), array.data() + array.size());
  });
  return std::make_shared<Forest>(unflatten(arrays));
}

std::shared_ptr<Forest> from_compact(const py::dict& named) {
  CompactForest<Viewed> arrays;
  std::vector<py::array> held;
  arrays.for_each([&]<class T>(const char* name, Viewed<T>& items) {
    const Array<T> array = array_named<T>(named, name);
    items = {array.data(), static_cast<std::size_t>(array.size())};
    held.push_back(array);
  });
  return std::make_shared<Forest>(expand(arrays));
}

py::dict by_name(auto arrays) {
  py::dict named;
  arrays.for_each([&](const char* name, const auto& items) { named[name] = to_numpy(items); });
  return named;
}

Array<std::int32_t> tree_rounds(const Forest& forest) {
  std::vector<std::int32_t> rounds;
  for (const Tree& tree : forest.trees()) rounds.push_back(tree.round);
  return to_numpy(rounds);
}

Forest first_rounds(const Forest& forest, std::size_t rounds) {
  const auto kept = std::span(forest.trees()).first(forest.trees_before(rounds));
  ForestBuilder builder;
  builder.add(forest.features(), {kept.begin(), kept.end()});
  return std::move(builder).finish(forest.columns(), forest.base_scores(), forest.link());
}

Array<double> evaluate(const Feature& feature, const Array<double>& cells) {
  return to_numpy(feature.evaluate({cells.data(), static_cast<std::size_t>(cells.size())}));
}

const Node& split_at(const Tree& tree, std::size_t node) {
  require(node < tree.nodes.size() && !tree.nodes[node].is_leaf(), "the tree has no such split");
  return tree.nodes[node];
}

Array<bool> goes_left(const Tree& tree, std::size_t node, const Array<double>& values) {
  const Node& split = split_at(tree, node);
  Array<bool> left(values.size());
  std::transform(values.data(), values.data() + values.size(), left.mutable_data(),
                 [&](double value) { return tree.goes_left(split, value); });
  return left;
}

std::vector<std::int64_t> left_codes(const Tree& tree, std::size_t node) {
  const Node& split = split_at(tree, node);
  std::vector<std::int64_t> codes;
  for (std::int64_t code = 0; code < std::int64_t{32} * split.set_words; ++code) {
    if (tree.goes_left(split, static_cast<double>(code))) codes.push_back(code);
  }
  return codes;
}

Feature make_feature(FeatureKind kind, std::vector<std::int32_t> columns, double fallback,
                     std::vector<std::int64_t> keys, std::vector<double> values, std::string text) {
  Feature feature{kind, std::move(columns), fallback, std::move(keys), std::move(values), std::move(text)};
  feature.validate(kMaxColumns);
  return feature;
}

// Python gets trees only from a forest, which has validated them and which they keep alive.
void bind_views(py::module_& module) {
  py::class_<Feature>(module, "Feature")
      .def(py::init(&make_feature))
      .def_readonly("kind", &Feature::kind)
      .def_readonly("columns", &Feature::columns)
      .def_readonly("fallback", &Feature::fallback)
      .def_property_readonly("keys", [](const Feature& feature) { return to_numpy(feature.keys); })
      .def_property_readonly("values", [](const Feature& feature) { return to_numpy(feature.values); })
      .def_property_readonly("text", [](const Feature& feature) { return py::bytes(feature.text); })
      .def_property_readonly("is_plain", &Feature::is_plain)
      .def_property_readonly("name_pattern",
                             [](const Feature& feature) { return feature.type().name_pattern(feature); })
      .def_property_readonly("code_labels",
                             [](const Feature& feature) { return feature.type().code_labels(feature); })
      .def("evaluate", &evaluate);

  PYBIND11_NUMPY_DTYPE(Node, feature, child, set_start, set_words, threshold, cover, gain, missing_left);
  py::class_<Tree>(module, "Tree")
      .def_readonly("round", &Tree::round)
      .def_readonly("output", &Tree::output)
      .def_readonly("width", &Tree::width)
      .def_property_readonly("nodes", [](const Tree& tree) { return to_numpy(tree.nodes); })
      .def_property_readonly("values",
                             [](const Tree& tree) { return to_numpy(tree.values).reshape({-1, tree.width}); })
      .def("goes_left", &goes_left)
      .def("left_codes", &left_codes);
}

}  // namespace

void bind_forest(py::module_& module) {
  bind_views(module);
  py::class_<Forest, std::shared_ptr<Forest>>(module, "Forest")
      .def(py::init(&from_arrays))
      .def("arrays", [](const Forest& forest) { return by_name(flatten(forest)); })
      .def("compact", [](const Forest& forest) { return by_name(compact(forest)); })
      .def_static("expand", &from_compact)
      .def("base_scores", [](const Forest& forest) { return to_numpy(forest.base_scores()); })
      .def("rounded", &rounded)
      .def("shifted", [](const Forest& forest,
                         const std::vector<double>& constants) { return shifted(forest, constants); })
      .def("known_codes", &known_codes)
      .def("renumber_levels", &renumber_levels)
      .def("first_rounds", &first_rounds)
      .def("tree_rounds", &tree_rounds)
      .def("column_gains", [](const Forest& forest) { return to_numpy(forest.column_gains()); })
      .def_property_readonly("link", &Forest::link)
      .def_property_readonly("features", &Forest::features)
      .def_property_readonly("trees", &Forest::trees)
      .def_property_readonly("columns", &Forest::columns)
      .def_property_readonly("outputs", &Forest::outputs)
      .def_property_readonly("rounds", &Forest::rounds);
}

}  // namespace boscage

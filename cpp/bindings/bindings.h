// What the files of the Python module share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

#include "base/table.h"

namespace boscage {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style>;

// A table together with the Python arrays that it looks into.
struct HeldTable : Table {
  std::vector<py::array> arrays;
};

template <class T>
Array<T> to_numpy(const std::vector<T>& items) {
  return Array<T>(static_cast<py::ssize_t>(items.size()), items.data());
}

void bind_enums(py::module_& module);
void bind_table(py::module_& module);
void bind_text(py::module_& module);
void bind_forest(py::module_& module);
void bind_predict(py::module_& module);
void bind_problem(py::module_& module);
void bind_training(py::module_& module);
void bind_explain(py::module_& module);

}  // namespace boscage

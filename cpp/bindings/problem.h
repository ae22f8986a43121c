// The rows and targets of a fit, with the Python objects that they live in.
#pragma once

#include <memory>
#include <optional>

#include "base/require.h"
#include "bindings/bindings.h"
#include "loss/loss.h"

namespace boscage {

template <class T>
using Optional = std::optional<Array<T>>;

struct Problem {
  py::list parts;
  Array<double> targets;
  Optional<double> weights;
  std::unique_ptr<Communicator> communicator{};
  std::unique_ptr<Dataset> data{};
  std::unique_ptr<Loss> loss{};
};

template <class T>
const T* data_of(const Optional<T>& array, std::size_t size) {
  require(!array || static_cast<std::size_t>(array->size()) == size,
          "an array does not match the rows of the fit");
  return array ? array->data() : nullptr;
}

// Fields that `named` leaves out keep their defaults.
template <class Settings>
Settings read_settings(const py::dict& named) {
  Settings settings;
  std::size_t found = 0;
  settings.for_each([&]<class T>(const char* name, T& field) {
    if (!named.contains(name)) return;
    field = named[name].cast<T>();
    ++found;
  });
  require(found == named.size(), "a setting is unknown");
  return settings;
}

template <class Work>
void without_gil(int threads, const Work& work) {
  const py::gil_scoped_release release;
  Team::assemble(threads, work);
}

}  // namespace boscage

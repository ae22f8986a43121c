#include <optional>
#include <string>

#include "base/require.h"
#include "bindings/bindings.h"
#include "boost/trainer.h"
#include "model/forest_builder.h"

namespace boscage {
namespace {

template <class T>
using Optional = std::optional<Array<T>>;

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

// The rows and targets of a fit, with the Python objects that they live in.
struct Problem {
  Problem(py::list parts, Array<double> targets, Optional<double> weights,
          std::vector<std::int32_t> level_counts, const std::string& loss_name, std::size_t outputs,
          int threads)
      : parts(std::move(parts)), targets(std::move(targets)), weights(std::move(weights)) {
    std::vector<Part> views;
    std::size_t rows = 0;
    for (const auto& [table, first_id, is_validation] :
         this->parts.cast<std::vector<std::tuple<const HeldTable*, std::uint64_t, bool>>>()) {
      views.push_back({table, first_id, is_validation});
      rows += table->rows;
    }
    require(this->targets.ndim() == 2 && static_cast<std::size_t>(this->targets.shape(1)) == rows,
            "the targets do not match the rows");
    const double* const weight_values = data_of(this->weights, rows);
    const double* const target_values = this->targets.data();
    without_gil(threads, [&](Team& team) {
      data = std::make_unique<Dataset>(views, weight_values, std::move(level_counts), communicator);
      loss = std::make_unique<Loss>(team, *data, loss_name, outputs, target_values);
    });
  }

  py::list parts;
  Array<double> targets;
  Optional<double> weights;
  Communicator communicator;
  std::unique_ptr<Dataset> data;
  std::unique_ptr<Loss> loss;
};

std::unique_ptr<TrainingSet> make_set(const Problem& problem, const py::dict& plan,
                                      const Optional<std::int64_t>& groups, int threads) {
  const auto features = read_settings<FeaturePlan>(plan);
  const std::int64_t* const group_ids = data_of(groups, problem.data->rows());
  std::unique_ptr<TrainingSet> set;
  without_gil(threads, [&](Team& team) {
    set = std::make_unique<TrainingSet>(team, *problem.data, *problem.loss, features, group_ids);
  });
  return set;
}

std::unique_ptr<Trainer> make_trainer(const TrainingSet& set, const py::dict& named,
                                      const Optional<std::uint8_t>& is_held_out,
                                      std::shared_ptr<Forest> forest, const Optional<double>& scores,
                                      int threads) {
  const auto settings = read_settings<BoostSettings>(named);
  const std::size_t rows = set.data().rows();
  const Start start{data_of(is_held_out, rows), std::move(forest),
                    data_of(scores, rows * set.loss().outputs())};
  std::unique_ptr<Trainer> trainer;
  without_gil(threads, [&](Team& team) { trainer = std::make_unique<Trainer>(team, set, settings, start); });
  return trainer;
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init<py::list, Array<double>, Optional<double>, std::vector<std::int32_t>, const std::string&,
                    std::size_t, int>());
  py::class_<TrainingSet>(module, "TrainingSet").def(py::init(&make_set), py::keep_alive<1, 2>());
  py::class_<Trainer>(module, "Trainer")
      .def(py::init(&make_trainer), py::keep_alive<1, 2>())
      .def("forest", [](const Trainer& trainer) { return std::make_shared<Forest>(trainer.forest()); })
      .def("training_losses", [](const Trainer& trainer) { return to_numpy(trainer.training_losses()); })
      .def("held_out_losses", [](const Trainer& trainer) { return to_numpy(trainer.held_out_losses()); })
      .def_property_readonly("rounds", &Trainer::rounds)
      .def_property_readonly("kept_rounds", &Trainer::kept_rounds)
      .def_property_readonly("is_finished", &Trainer::is_finished);
  module.def("advance", [](const std::vector<Trainer*>& trainers, std::size_t rounds, double seconds,
                           bool side_by_side, int threads) {
    without_gil(threads, [&](Team& team) { advance(team, trainers, rounds, seconds, side_by_side); });
  });
  module.def("weighted_sum",
             [](const std::vector<const Forest*>& members, const std::vector<double>& weights) {
               return std::make_shared<Forest>(weighted_sum(members, weights));
             });
}

}  // namespace boscage

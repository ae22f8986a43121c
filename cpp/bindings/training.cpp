#include <string>

#include "bindings/problem.h"
#include "boost/row_memory.h"
#include "boost/trainer.h"
#include "model/forest_builder.h"
#include "model/forest_switch.h"

namespace boscage {
namespace {

std::unique_ptr<TrainingSet> make_set(const Problem& problem, const py::dict& plan,
                                      const Optional<std::int64_t>& groups,
                                      const Optional<std::uint8_t>& roles, const Optional<double>& offsets,
                                      std::shared_ptr<Forest> earlier, int threads) {
  const auto features = read_settings<FeaturePlan>(plan);
  const std::size_t rows = problem.data->rows();
  const Extras extras{data_of(groups, rows), data_of(roles, rows),
                      data_of(offsets, rows * problem.loss->outputs()), std::move(earlier)};
  std::unique_ptr<TrainingSet> set;
  without_gil(threads, [&](Team& team) {
    set = std::make_unique<TrainingSet>(team, *problem.loss, features, extras);
  });
  return set;
}

// A name, or a function of (predictions, targets, weights) and whether higher is better. The trainer keeps it
// alive.
Metric read_metric(py::handle metric) {
  if (py::isinstance<py::str>(metric)) return named_metric(metric.cast<std::string>());
  const auto [function, higher_is_better] = metric.cast<std::pair<py::handle, bool>>();
  return {[function = function](const Judged& judged) {
            const py::gil_scoped_acquire acquire;
            const auto columns = [](std::span<const double> values, std::size_t lines) {
              return Array<double>({lines, values.size() / lines}, values.data());
            };
            return function(columns(judged.predictions, judged.rows()),
                            columns(judged.targets, judged.targets.size() / judged.rows()),
                            columns(judged.weights, 1))
                .cast<double>();
          },
          higher_is_better};
}

double measure(const std::string& name, const Array<double>& predictions, const Array<double>& targets,
               const Array<double>& weights) {
  const auto view = [](const Array<double>& values) { return std::span(values.data(), values.size()); };
  return named_metric(name).measure({view(predictions), view(targets), view(weights)});
}

std::unique_ptr<Trainer> make_trainer(const TrainingSet& set, const std::vector<py::dict>& styles,
                                      const Optional<std::uint8_t>& roles, const py::object& metric,
                                      int threads) {
  // Each style is a whole set of settings. Those that are not about trees are taken from the first.
  require(!styles.empty(), "a trainer needs a style");
  auto settings = read_settings<BoostSettings>(styles[0]);
  for (const py::dict& style : std::span(styles).subspan(1))
    settings.styles.push_back(read_settings<BoostSettings>(style).styles[0]);
  const std::uint8_t* const role_values = data_of(roles, set.data().rows());
  const Metric judge = read_metric(metric);
  std::unique_ptr<Trainer> trainer;
  without_gil(threads, [&](Team& team) {
    trainer = std::make_unique<Trainer>(team, set, settings, role_values, judge);
  });
  return trainer;
}

}  // namespace

void bind_training(py::module_& module) {
  py::class_<TrainingSet>(module, "TrainingSet")
      .def(py::init(&make_set), py::keep_alive<1, 2>(), py::keep_alive<1, 6>(), py::arg("problem"),
           py::arg("plan"), py::arg("groups"), py::arg("roles"), py::arg("offsets").noconvert(),
           py::arg("earlier"), py::arg("threads"));
  py::class_<Trainer>(module, "Trainer")
      .def(py::init(&make_trainer), py::keep_alive<1, 2>(), py::keep_alive<1, 5>())
      .def("forest", [](const Trainer& trainer,
                        std::size_t rounds) { return std::make_shared<Forest>(trainer.forest(rounds)); })
      .def("take_advice", &Trainer::take_advice)
      .def("go_on_to", &Trainer::go_on_to)
      .def("training_losses",
           [](const Trainer& trainer) { return to_numpy(trainer.stopping().training_losses()); })
      .def("held_out_metrics",
           [](const Trainer& trainer) { return to_numpy(trainer.stopping().held_out_metrics()); })
      .def("held_out_scores",
           [](const Trainer& trainer) {
             return to_numpy(trainer.held_out_scores()).reshape({-1, static_cast<int>(trainer.outputs())});
           })
      .def_property_readonly("rounds", &Trainer::rounds)
      .def_property_readonly("kept_rounds",
                             [](const Trainer& trainer) { return trainer.stopping().kept_rounds(); })
      .def_property_readonly("output_rounds",
                             [](const Trainer& trainer) {
                               std::vector<std::size_t> rounds(trainer.outputs());
                               for (std::size_t at = 0; at < rounds.size(); ++at)
                                 rounds[at] = trainer.stopping().kept_rounds(at);
                               return rounds;
                             })
      .def_property_readonly("progress_round",
                             [](const Trainer& trainer) { return trainer.stopping().progress_round(); })
      .def_property_readonly("rounds_left", &Trainer::rounds_left)
      .def_property_readonly("is_finished", &Trainer::is_finished);
  module.def("advance",
             [](const std::vector<Trainer*>& trainers, std::size_t rounds, double seconds, int threads) {
               without_gil(threads, [&](Team& team) { advance(team, trainers, rounds, seconds); });
             });
  module.def("with_row_memory", [](const Problem& problem, const Forest& forest, const Array<double>& scores,
                                   const std::vector<std::int32_t>& columns, int threads) {
    const std::size_t size = problem.data->rows() * problem.loss->outputs();
    const std::span values(data_of<double>(scores, size), size);
    std::shared_ptr<Forest> made;
    without_gil(threads, [&](Team& team) {
      made = std::make_shared<Forest>(with_row_memory(team, *problem.loss, forest, values, columns));
    });
    return made;
  });
  module.def("measure", &measure);
  module.attr("HANDFUL_OF_LEVELS") = kHandfulOfLevels;
  module.def("has_few_levels", &has_few_levels);
  module.def("switch_forests", [](const Forest& usual, const Forest& later, std::int32_t column, double start,
                                  double reach, std::vector<double> slopes) {
    return std::make_shared<Forest>(switch_forests(usual, later, {column, start, reach, std::move(slopes)}));
  });
  module.def("weighted_sum",
             [](const std::vector<const Forest*>& members, const std::vector<double>& weights) {
               return std::make_shared<Forest>(weighted_sum(members, weights));
             });
}

}  // namespace boscage

#include "bindings/problem.h"

#include <algorithm>
#include <string>
#include <tuple>

#include "boost/row_state.h"
#include "data/folds.h"
#include "data/repeated_rows.h"
#include "loss/cox_loss.h"

namespace boscage {
namespace {

// A loss that Python computes: function(scores) gives each row's loss, and the two derivatives as outputs x
// rows.
class PythonLoss final : public Loss {
 public:
  PythonLoss(const Dataset& data, std::span<const double> targets, std::size_t outputs, Link link,
             py::object function)
      : Loss(data, targets, outputs, link), function_(std::move(function)) {}

  Guess guess_constant(Team&, const std::uint8_t*) const override {
    return {std::vector<double>(outputs()), false};
  }

  std::optional<ByRole> prepare_round(Team&, const ModelRows& rows) const override {
    const py::gil_scoped_acquire acquire;
    const std::size_t count = data().rows();
    const auto [losses, first, second] = function_(Array<double>({outputs(), count}, rows.scores))
                                             .cast<std::tuple<Array<double>, Array<float>, Array<float>>>();
    const double* const loss = data_of<double>(losses, count);
    const float* const slope = data_of<float>(first, count * outputs());
    const float* const curvature = data_of<float>(second, count * outputs());
    for (std::size_t at = 0; at < count * outputs(); ++at) rows.gradients[at] = {slope[at], curvature[at]};
    double sums[3]{};
    double weights[3]{};
    for (std::size_t row = 0; row < count; ++row) {
      sums[role_of(rows.roles, row)] += data().weight(row) * loss[row];
      weights[role_of(rows.roles, row)] += data().weight(row);
    }
    return ByRole{sums[kTrains] / weights[kTrains], sums[kHeldOut] / weights[kHeldOut]};
  }

 private:
  py::object function_;
};

// Other workers, reached through a Python object with `all_reduce` and `all_gather`.
class PythonCommunicator final : public Communicator {
 public:
  explicit PythonCommunicator(py::object peers) : peers_(std::move(peers)) {}

  bool is_alone() const override { return false; }

  void all_reduce(std::span<std::int64_t> values) override {
    const py::gil_scoped_acquire acquire;
    const auto sums = peers_.attr("all_reduce")(Array<std::int64_t>(std::ssize(values), values.data()))
                          .cast<Array<std::int64_t>>();
    std::copy_n(data_of<std::int64_t>(sums, values.size()), values.size(), values.data());
  }

  std::string all_gather(std::string bytes) override {
    const py::gil_scoped_acquire acquire;
    return peers_.attr("all_gather")(py::bytes(bytes)).cast<std::string>();
  }

 private:
  py::object peers_;
};

// `custom` is None, or a link's number and a function for PythonLoss.
std::unique_ptr<Problem> make_problem(const py::list& parts, const Array<double>& targets,
                                      const Optional<double>& weights,
                                      const std::vector<std::int32_t>& level_counts, const py::dict& loss,
                                      const std::optional<std::pair<int, py::object>>& custom,
                                      const py::object& peers, int threads) {
  auto problem = std::make_unique<Problem>(Problem{parts, targets, weights});
  problem->communicator =
      peers.is_none() ? std::make_unique<Communicator>() : std::make_unique<PythonCommunicator>(peers);
  std::vector<Part> views;
  std::size_t rows = 0;
  using Listed = std::tuple<const HeldTable*, std::size_t, std::size_t, std::uint64_t, bool>;
  for (const Listed& part : parts.cast<std::vector<Listed>>()) {
    views.push_back(std::apply([](auto... fields) { return Part{fields...}; }, part));
    rows += views.back().rows;
  }
  require(targets.ndim() == 2 && static_cast<std::size_t>(targets.shape(1)) == rows,
          "the targets do not match the rows");
  const auto settings = read_settings<LossSettings>(loss);
  const double* const weight_values = data_of(weights, rows);
  const std::span target_values(targets.data(), targets.size());
  without_gil(threads, [&](Team& team) {
    problem->data = std::make_unique<Dataset>(views, weight_values, level_counts, *problem->communicator);
    if (!custom) problem->loss = make_loss(team, *problem->data, settings, target_values);
  });
  if (custom) {
    problem->loss = std::make_unique<PythonLoss>(*problem->data, target_values, settings.outputs,
                                                 static_cast<Link>(custom->first), custom->second);
  }
  return problem;
}

// The mean loss of raw scores (rows x outputs) over the held-out rows, or over all if there are none.
double mean_loss(const Problem& problem, const Array<double>& scores, const Optional<std::uint8_t>& roles,
                 int threads) {
  const std::size_t rows = problem.data->rows();
  const std::vector<double> zeros(problem.loss->outputs());
  const double* const score_values = data_of<double>(scores, rows * zeros.size());
  const std::uint8_t* const role_values = data_of(roles, rows);
  double mean = 0;
  without_gil(threads, [&](Team& team) {
    RowState state(team, *problem.loss, role_values);
    state.reset(team, zeros, score_values);
    mean = state.weights().held_out > 0 ? state.mean_losses().held_out : state.mean_losses().training;
  });
  return mean;
}

Array<std::int64_t> row_hashes(const Problem& problem, const std::vector<std::int32_t>& left_out,
                               int threads) {
  std::vector<std::int64_t> hashes;
  without_gil(threads, [&](Team& team) { hashes = hash_rows(team, *problem.data, left_out); });
  return to_numpy(hashes);
}

py::object copies_in(const Problem& problem, bool has_classes, const std::vector<Columns>& keys,
                     int threads) {
  const std::span targets(problem.targets.data(), problem.targets.size());
  std::optional<Copies> copies;
  without_gil(threads,
              [&](Team& team) { copies = find_copies(team, *problem.data, targets, has_classes, keys); });
  if (!copies) return py::none();
  return py::make_tuple(to_numpy(copies->groups), copies->id_columns, copies->key);
}

}  // namespace

void bind_problem(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init(&make_problem), py::kw_only(), py::arg("parts"), py::arg("targets"), py::arg("weights"),
           py::arg("level_counts"), py::arg("loss"), py::arg("custom_loss"), py::arg("peers"),
           py::arg("threads"))
      .def("mean_loss", &mean_loss)
      .def("hash_rows", &row_hashes)
      .def("find_copies", &copies_in)
      .def_property_readonly("refits_leaves",
                             [](const Problem& problem) { return problem.loss->refits_leaves(); });
  py::class_<FoldDealer>(module, "FoldDealer")
      .def(py::init([](const Problem& problem, std::size_t classes, const Optional<std::int64_t>& groups,
                       std::uint64_t seed) {
             return FoldDealer(*problem.data, problem.loss->targets(), classes,
                               data_of(groups, problem.data->rows()), seed);
           }),
           py::keep_alive<1, 2>())
      .def("folds",
           [](const FoldDealer& dealer, std::int32_t count) { return to_numpy(dealer.folds(count)); })
      .def("hold_out",
           [](const FoldDealer& dealer, double fraction) { return to_numpy(dealer.hold_out(fraction)); });
  module.def("concordance", [](const Array<double>& risks, const Array<double>& times,
                               const Array<double>& events, const Optional<double>& weights) {
    const std::size_t rows = risks.size();
    return concordance({risks.data(), rows}, data_of<double>(times, rows), data_of<double>(events, rows),
                       data_of(weights, rows));
  });
}

}  // namespace boscage

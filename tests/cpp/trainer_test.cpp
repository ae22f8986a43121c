#include "boost/trainer.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <future>
#include <mutex>

#include "check.h"
#include "model/forest_arrays.h"
#include "predict/reference.h"
#include "sample_rows.h"

using namespace boscage;
using namespace boscage::testing;

namespace {

struct Job {
  std::string loss = "squared_error";
  BoostSettings settings{};
  FeaturePlan plan{};
};

std::vector<Job> varied_jobs() {
  std::vector<Job> jobs(7);
  jobs[0].settings.styles[0].max_depth = 9;
  jobs[1].settings.styles[0].max_depth = TreeSettings::kNoLimit;
  jobs[1].settings.styles[0].max_leaf_nodes = 20;
  jobs[1].settings.styles[0].l1_regularization = 1;
  jobs[1].settings.styles[0].colsample_bytree = 0.6;
  jobs[2].settings.styles[0].min_samples_leaf = 30;
  jobs[2].settings.styles[0].symmetric = true;
  jobs[3].loss = "log_loss";
  jobs[3].settings.styles[0].max_features = 0.5;
  jobs[3].settings.styles[0].random_thresholds = true;
  jobs[3].settings.subsample = 0.5;
  jobs[3].settings.gradient_sampling = true;
  jobs[4].loss = "cross_entropy";
  jobs[4].settings.subsample = 0.7;
  jobs[4].settings.vector_leaves = true;
  jobs[4].settings.category_pairs = jobs[4].settings.pair_features = true;
  jobs[4].settings.stage_rounds = 1;
  jobs[4].plan.category_pairs = true;
  jobs[5].plan.max_bins = 0;
  jobs[6].loss = "absolute_error";
  return jobs;
}

struct Fit {
  Forest forest;
  double held_out_loss;
};

// Trains on a run of the sample's rows. Its last 500 rows are also the validation set.
Fit fit(const SampleRows& sample, const Job& job, int threads, Communicator& communicator, std::size_t first,
        std::size_t last) {
  const std::size_t classes = job.loss == "cross_entropy" ? 3 : job.loss == "log_loss" ? 2 : 0;
  std::vector<Part> parts{{&sample.table, first, last - first, first}};
  if (first == 0) parts.push_back({&sample.table, sample.table.rows - 500, 500, 0, true});
  std::vector<double> targets;
  std::vector<double> weights;
  for (const Part& part : parts) {
    for (std::size_t row = part.first_row; row < part.first_row + part.rows; ++row) {
      const double y = sample.signal[row];
      targets.push_back(classes == 0 ? y : std::clamp(std::ceil(y), 0.0, static_cast<double>(classes - 1)));
      weights.push_back(sample.weights[row]);
    }
  }
  const Dataset data(parts, weights.data(), sample.level_counts, communicator);
  std::optional<Fit> found;
  Team::assemble(threads, [&](Team& team) {
    const auto loss = make_loss(team, data, {job.loss, classes == 3 ? classes : 1}, targets);
    const TrainingSet set(team, *loss, job.plan);
    Trainer trainer(team, set, job.settings);
    for (int round = 0; round < 3; ++round) trainer.boost(team);
    found = {trainer.forest(3), trainer.stopping().held_out_metrics().back()};
  });
  return *found;
}

std::string bytes_of(const Forest& forest) {
  std::string bytes;
  flatten(forest).for_each([&](const char*, const auto& items) {
    if (!items.empty())
      bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(items[0]));
  });
  return bytes;
}

// With MinGW's GCC 12, threads can sleep forever in std::barrier.
class Barrier {
 public:
  explicit Barrier(std::size_t threads) : threads_(threads) {}

  void arrive_and_wait() {
    std::unique_lock lock(mutex_);
    const std::size_t phase = arrivals_++ / threads_;
    arrived_.notify_all();
    arrived_.wait(lock, [&] { return arrivals_ / threads_ > phase; });
  }

 private:
  std::size_t threads_;
  std::size_t arrivals_ = 0;
  std::mutex mutex_;
  std::condition_variable arrived_;
};

// Workers that are threads of this process.
class Neighbour final : public Communicator {
 public:
  Neighbour(std::vector<std::string>& board, Barrier& meeting, std::size_t rank)
      : board_(board), meeting_(meeting), rank_(rank) {}

  bool is_alone() const override { return false; }

  void all_reduce(std::span<std::int64_t> values) override {
    std::vector<std::uint64_t> sums(values.begin(), values.end());
    merge(sums, std::plus{});
    std::ranges::copy(sums, values.begin());
  }

  std::string all_gather(std::string bytes) override {
    board_[rank_] = bytes;
    meeting_.arrive_and_wait();
    bytes.clear();
    for (const std::string& posted : board_) bytes += posted;
    meeting_.arrive_and_wait();
    return bytes;
  }

 private:
  std::vector<std::string>& board_;
  Barrier& meeting_;
  std::size_t rank_;
};

}  // namespace

TEST(any_threads_and_instruction_set_give_one_model) {
  const SampleRows sample(18'000);
  Communicator alone;
  for (const Job& job : varied_jobs()) {
    const std::string expected = bytes_of(fit(sample, job, 1, alone, 0, 18'000).forest);
    int threads = 1;
    check::for_each_isa(
        [&] { CHECK(bytes_of(fit(sample, job, threads += 2, alone, 0, 18'000).forest) == expected); });
  }
}

namespace {

void check_three_workers(const SampleRows& sample, const Job& job) {
  const std::size_t cuts[] = {0, 7, sample.table.rows * 3 / 5, sample.table.rows};
  std::vector<std::string> board(3);
  Barrier meeting(3);
  std::vector<std::future<Fit>> workers;
  workers.reserve(3);
  for (std::size_t rank = 0; rank < 3; ++rank) {
    workers.push_back(std::async(std::launch::async, [&, rank] {
      Neighbour neighbour(board, meeting, rank);
      return fit(sample, job, static_cast<int>(rank) + 1, neighbour, cuts[rank], cuts[rank + 1]);
    }));
  }
  Communicator alone;
  const std::string expected = bytes_of(fit(sample, job, 1, alone, 0, sample.table.rows).forest);
  for (auto& worker : workers) CHECK(bytes_of(worker.get().forest) == expected);
}

}  // namespace

TEST(any_workers_give_one_model) {
  const SampleRows sample(3000);
  for (const Job& job : varied_jobs()) {
    if (job.plan.max_bins != 0 && job.loss != "absolute_error") check_three_workers(sample, job);
  }
}

TEST(any_workers_give_one_model_on_the_coarse_grid) {
  SampleRows sample(17'000);
  for (std::size_t at = 0; at < sample.cells.size(); ++at) {
    if (at % SampleRows::kColumns > 5) sample.cells[at] += RandomKey(at).uniform();
  }
  check_three_workers(sample, varied_jobs()[1]);
}

TEST(validation_rows_are_scored_as_the_forest_predicts_them) {
  const SampleRows sample(3000);
  Communicator alone;
  for (const Job& job : varied_jobs()) {
    if (job.loss != "squared_error") continue;
    const Fit found = fit(sample, job, 2, alone, 0, 2500);
    std::vector<double> scores(3000);
    reference_scores(found.forest, sample.table, scores.data());
    double sum = 0;
    double weight = 0;
    for (std::size_t row = 2500; row < 3000; ++row) {
      sum += sample.weights[row] * std::pow(scores[row] - sample.signal[row], 2);
      weight += sample.weights[row];
    }
    CHECK_NEAR(found.held_out_loss, sum / weight, 1e-6);
  }
}

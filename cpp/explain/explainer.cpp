#include "explain/explainer.h"

#include <algorithm>
#include <span>

#include "base/require.h"
#include "base/team.h"

namespace boscage {
namespace {

constexpr std::size_t kTileRows = 64;
// Numbers in one thread's scratch, past which tiles get fewer rows.
constexpr std::size_t kScratchBudget = 1 << 22;
// Work is counted in splits times padded rows: a few nanoseconds each.
constexpr std::size_t kWorkPerThread = 1 << 15;
constexpr std::size_t kWorkPerPoll = 1 << 24;

// Grows on demand, holds zeros at first, and starts on a cache line.
template <class T>
class Workspace {
 public:
  T* reserve(std::size_t count) {
    if (count * sizeof(T) > lines_.size() * sizeof(Line))
      lines_.resize(divide_up(count * sizeof(T), sizeof(Line)));
    return data();
  }
  T* data() { return reinterpret_cast<T*>(lines_.data()); }

 private:
  struct alignas(64) Line {
    T items[64 / sizeof(T)];
  };
  std::vector<Line> lines_;
};

struct Scratch {
  Workspace<double> features, curves, surprises, factors;
  Workspace<std::int64_t> on_path;
  std::vector<const PathSplit*> ancestors;
};

struct Tile {
  std::size_t first;
  std::size_t rows;

  std::size_t stride() const { return divide_up(rows, kRowStep) * kRowStep; }
};

// One output of one group of trees.
struct Job {
  const PlanGroup& group;
  const GroupPairs* pairs;
  std::size_t leaf_offset;

  std::size_t credit_count() const { return group.players.size() + (pairs ? pairs->players.size() : 0); }
};

// One call's work. `pairs` is null for plain SHAP values.
class Batch {
 public:
  Batch(const Forest& forest, const Plan& plan, const std::vector<GroupPairs>* pairs, const Table& table,
        double* out, const Explainer::Poll& poll)
      : forest_(forest), table_(table), out_(out), poll_(poll), interactions_(pairs != nullptr) {
    require(table.columns == forest.columns(), "the table's columns do not match the model's");
    std::size_t lines = 1;
    for (std::size_t index = 0; index < plan.groups.size(); ++index) {
      const PlanGroup& group = plan.groups[index];
      for (std::size_t k = 0; k < static_cast<std::size_t>(group.width); ++k) {
        jobs_.push_back({group, pairs ? &(*pairs)[index] : nullptr, k});
        splits_ += group.splits.size();
      }
      lines = std::max(lines, 2 * group.curve_count + group.features.size() + jobs_.back().credit_count());
    }
    tile_rows_ = std::clamp(kScratchBudget / lines / kRowStep * kRowStep, kRowStep, kTileRows);
  }

  void run(int threads) {
    const std::size_t useful = 1 + splits_ * Tile{0, table_.rows}.stride() / kWorkPerThread;
    Team::assemble(static_cast<int>(std::min<std::size_t>(std::max(threads, 1), useful)), [&](Team& team) {
      const auto size = static_cast<std::size_t>(team.size());
      scratch_.resize(size);
      const std::size_t tiles = divide_up(table_.rows, tile_rows_);
      if (tiles >= 4 * size || jobs_.size() < tiles) {
        share_tiles(team, tiles);
      } else {
        for (std::size_t index = 0; index < tiles; ++index) share_jobs(team, tile(index));
      }
    });
  }

 private:
  Tile tile(std::size_t index) const {
    return {index * tile_rows_, std::min(tile_rows_, table_.rows - index * tile_rows_)};
  }

  void share_tiles(Team& team, std::size_t tiles) {
    std::vector<Workspace<double>> credits(team.size());
    team.for_each(tiles, [&](std::size_t index, int thread) {
      for (const Job& job : jobs_) {
        compute(job, tile(index), thread, credits[thread]);
        deliver(job, tile(index), credits[thread].data());
      }
    });
  }

  // For few rows: threads take the jobs of one tile, a wave at a time, and the credits are delivered in
  // order.
  void share_jobs(Team& team, Tile tile) {
    std::vector<Workspace<double>> credits(4 * static_cast<std::size_t>(team.size()));
    for (std::size_t first = 0; first < jobs_.size(); first += credits.size()) {
      const auto wave = std::span(jobs_).subspan(first, std::min(credits.size(), jobs_.size() - first));
      team.for_each(wave.size(),
                    [&](std::size_t at, int thread) { compute(wave[at], tile, thread, credits[at]); });
      for (std::size_t at = 0; at < wave.size(); ++at) deliver(wave[at], tile, credits[at].data());
    }
  }

  void compute(const Job& job, Tile tile, int thread, Workspace<double>& credits) {
    const PlanGroup& group = job.group;
    const std::size_t stride = tile.stride();
    if (thread == 0 && (work_since_poll_ += group.splits.size() * stride) > kWorkPerPoll) {
      work_since_poll_ = 0;
      poll_();
    }
    Scratch& scratch = scratch_[thread];
    double* const features = scratch.features.reserve(group.features.size() * stride);
    for (std::size_t at = 0; at < group.features.size(); ++at) {
      forest_.features()[group.features[at]].read(table_, tile.first, tile.rows, features + at * stride);
    }
    std::fill_n(credits.reserve(job.credit_count() * stride), job.credit_count() * stride, 0.0);
    scratch.ancestors.resize(group.levels);
    const auto kernel = BOSCAGE_KERNEL(sweep_tree);
    for (const PlannedTree& planned : group.trees) {
      kernel({.tree = planned.tree,
              .splits = group.splits.data() + planned.first_split,
              .split_count = planned.split_count,
              .leaf_values = planned.tree->values.data() + job.leaf_offset,
              .width = static_cast<std::size_t>(group.width),
              .points = planned.quadrature->points.data(),
              .weights = planned.quadrature->weights.data(),
              .point_count = static_cast<int>(planned.quadrature->points.size()),
              .partners = job.pairs ? job.pairs->partners.data() : nullptr,
              .partner_starts = job.pairs ? job.pairs->partner_starts.data() + planned.first_split : nullptr,
              .rows = tile.rows,
              .stride = stride,
              .features = features,
              .credits = credits.data(),
              .curves = scratch.curves.reserve(2 * group.curve_count * stride),
              .surprises = scratch.surprises.reserve(group.levels * stride),
              .on_path = scratch.on_path.reserve(2 * group.levels * stride),
              .factors = scratch.factors.reserve(4 * group.curve_count),
              .ancestors = scratch.ancestors.data()});
    }
  }

  // Divides the players' credits among their columns.
  void deliver(const Job& job, Tile tile, const double* credits) const {
    const std::size_t columns = forest_.columns();
    const std::size_t row_size = (interactions_ ? columns : 1) * columns * forest_.outputs();
    double* const out = out_ + tile.first * row_size + job.group.output + job.leaf_offset;
    const auto add = [&](std::size_t column, std::size_t other, double part) {
      double* const cells = out + (interactions_ ? column * columns + other : column) * forest_.outputs();
      for (std::size_t row = 0; row < tile.rows; ++row) cells[row * row_size] += part * credits[row];
    };
    for (const Player& own : job.group.players) {
      for (const std::int32_t column : own) add(column, column, 1.0 / static_cast<double>(own.size()));
      credits += tile.stride();
    }
    if (!interactions_) return;
    // A pair's credit is shared by two mirrored cells, and is taken out of the main effects on the diagonal.
    for (const auto& [first, second] : job.pairs->players) {
      const Player& ones = job.group.players[first];
      const Player& others = job.group.players[second];
      const double part = 0.5 / static_cast<double>(ones.size() * others.size());
      for (const std::int32_t one : ones) {
        for (const std::int32_t other : others) {
          if (one == other) continue;
          add(one, other, part);
          add(other, one, part);
          add(one, one, -part);
          add(other, other, -part);
        }
      }
      credits += tile.stride();
    }
  }

  const Forest& forest_;
  const Table& table_;
  double* out_;
  const Explainer::Poll& poll_;
  bool interactions_;
  std::vector<Job> jobs_;
  std::size_t splits_ = 0;
  std::size_t tile_rows_ = 0;
  std::size_t work_since_poll_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace

void Explainer::add_shap_values(const Table& table, int threads, double* out, const Poll& poll) const {
  Batch(*forest_, plan_, nullptr, table, out, poll).run(threads);
}

void Explainer::add_interaction_values(const Table& table, int threads, double* out, const Poll& poll) const {
  {
    const std::scoped_lock lock(pairs_mutex_);
    while (pairs_.size() < plan_.groups.size()) pairs_.emplace_back(plan_.groups[pairs_.size()]);
  }
  Batch(*forest_, plan_, &pairs_, table, out, poll).run(threads);
}

}  // namespace boscage

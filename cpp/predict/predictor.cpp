#include "predict/predictor.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "base/require.h"
#include "base/team.h"
#include "predict/matrix_walker.h"
#include "predict/packed_trees.h"
#include "predict/row_walker.h"

namespace boscage {
namespace {

constexpr std::size_t kFewRows = 12;          // a smaller batch is always walked
constexpr std::size_t kPackingRows = 256;     // take about as long to walk as the trees take to pack
constexpr std::size_t kWalkRows = 32;         // in a task
constexpr std::size_t kThreadCost = 200'000;  // the least work, in cycles, that is worth waking a thread

// Built at first use. Threads that race each build one, so there is no lock for a fork to leave held.
template <class T>
class Lazy {
 public:
  ~Lazy() { delete value_.load(); }

  template <class... Arguments>
  const T& get(const Arguments&... arguments) {
    const T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    auto fresh = std::make_unique<const T>(arguments...);
    return value_.compare_exchange_strong(value, fresh.get()) ? *fresh.release() : *value;
  }

 private:
  std::atomic<const T*> value_{nullptr};
};

struct Packs {
  std::vector<PackedTrees> packs;
  std::size_t scratch_masks = 0;
  std::size_t block_cost = 0;

  Packs(const Forest& forest, std::span<const Tree> trees, bool starts_from_base) {
    const LeafUnits units = starts_from_base ? find_leaf_units(forest) : LeafUnits{};
    while (!trees.empty()) {
      const PackedTrees& pack = packs.emplace_back(forest, trees, units);
      scratch_masks = std::max(scratch_masks, pack.scratch_masks());
      block_cost += pack.block_cost();
    }
  }
};

// Calls task(first row, rows, thread) for each block, with `thread` below `threads`.
template <class Task>
void for_each_block(std::size_t rows, std::size_t block_rows, std::size_t threads, const Task& task) {
  const std::size_t blocks = divide_up(rows, block_rows);
  if (blocks == 1) return task(0, rows, 0);
  Team::assemble(static_cast<int>(std::min(threads, blocks)), [&](Team& team) {
    team.for_each(blocks, [&](std::size_t block, int thread) {
      task(block * block_rows, std::min(block_rows, rows - block * block_rows), thread);
    });
  });
}

}  // namespace

// Runs some of a forest's trees in the layout that suits the batch.
class Predictor::Engine {
 public:
  // Only if the scores start as the base scores may leaves be added out of order.
  Engine(const Forest& forest, std::span<const Tree> trees, bool starts_from_base)
      : forest_(forest), trees_(trees), starts_from_base_(starts_from_base) {
    std::size_t splits = 0;
    for (const Tree& tree : trees) {
      splits += tree.nodes.size() / 2;
      walk_cost_ += 5 * std::bit_width(tree.nodes.size()) + tree.width;
      matrix_cost_ += MatrixWalker<float>::tree_cost(std::bit_width(tree.nodes.size() / 2), tree.width);
      packed_cost_ += 1 + tree.width / 2;
      if (!PackedTrees::can_pack(tree)) few_rows_ = SIZE_MAX;
    }
    packed_cost_ += splits / 40 + 3 * std::min(splits, forest.features().size());
    if (!std::ranges::all_of(forest.features(), &Feature::is_plain)) matrix_cost_ = SIZE_MAX;
  }

  // Calls before(scores, rows) and after(scores, rows) around each block, while it is in the cache.
  template <class Before, class After>
  void add(const Table& table, int threads, double* scores, const Before& before, const After& after) {
    const std::size_t team_size = prepare(table, threads);
    const auto run = [&](std::size_t block_rows, const auto& add_block) {
      for_each_block(table.rows, block_rows, team_size,
                     [&](std::size_t first, std::size_t count, int thread) {
                       double* const block = scores + first * forest_.outputs();
                       before(block, count);
                       add_block(first, count, thread, block);
                       after(block, count);
                     });
    };
    const auto walk = [&](std::size_t block_rows, const auto& walker) {
      run(block_rows, [&](std::size_t first, std::size_t count, int /*thread*/, double* block) {
        walker.add(table, first, count, block);
      });
    };
    if (const auto* walker = matrix_walker_for(table, Scalar::f32, float_walker_))
      return walk(kMaskRows, *walker);
    if (const auto* walker = matrix_walker_for(table, Scalar::f64, double_walker_))
      return walk(kMaskRows, *walker);
    const Packs* const packs = packs_for(table.rows);
    if (packs == nullptr) return walk(kWalkRows, walker_.get(forest_, trees_));
    std::vector<std::unique_ptr<RowMask[]>> scratch(team_size);
    run(kMaskRows, [&](std::size_t first, std::size_t count, int thread, double* block) {
      if (!scratch[thread]) scratch[thread].reset(new RowMask[packs->scratch_masks]);
      for (const PackedTrees& pack : packs->packs)
        pack.add(table, first, count, scratch[thread].get(), block);
    });
  }

  void find_leaves(const Table& table, int threads, std::int32_t* nodes) {
    const RowWalker& walker = walker_.get(forest_, trees_);
    for_each_block(table.rows, kWalkRows, prepare(table, threads),
                   [&](std::size_t first, std::size_t count, int /*thread*/) {
                     walker.find_leaves(table, first, count, nodes + first * trees_.size());
                   });
  }

  std::size_t useful_threads(std::size_t rows) const {
    const bool walks = rows < few_rows_;
    const std::size_t blocks = divide_up(rows, walks ? kWalkRows : kMaskRows);
    return std::max<std::size_t>(std::min(blocks, rows * (walks ? walk_cost_ : packed_cost_) / kThreadCost),
                                 1);
  }

 private:
  // Checks the table, and returns the number of threads to use.
  std::size_t prepare(const Table& table, int threads) const {
    require(table.columns == forest_.columns(), "the table's columns do not match the model's");
    return std::min<std::size_t>(std::max(threads, 1), useful_threads(table.rows));
  }

  // Null if the table is not a matrix of this type, or if binning the columns in use is cheaper.
  template <class Walker>
  const Walker* matrix_walker_for(const Table& table, Scalar type, Lazy<Walker>& lazy) {
    if (table.rows < kFewRows || matrix_cost_ >= packed_cost_ || !table.is_row_major(type)) return nullptr;
    const Walker& walker = lazy.get(forest_, trees_);
    return walker.row_cost() < packed_cost_ ? &walker : nullptr;
  }

  // Null if walking is cheaper.
  const Packs* packs_for(std::size_t rows) {
    if (rows < few_rows_ || (rows_seen_ += rows) < kPackingRows) return nullptr;
    const Packs& packs = packs_.get(forest_, trees_, starts_from_base_);
    return packs.block_cost < std::min(rows, kMaskRows) * walk_cost_ ? &packs : nullptr;
  }

  const Forest& forest_;
  std::span<const Tree> trees_;
  bool starts_from_base_;
  std::size_t few_rows_ = kFewRows;
  std::atomic<std::size_t> rows_seen_{0};  // in batches that were large enough to pack for
  // Rough processor cycles for a row, known without packing.
  std::size_t walk_cost_ = 200;
  std::size_t matrix_cost_ = 10;  // if the trees are balanced
  std::size_t packed_cost_ = 10;
  Lazy<RowWalker> walker_;
  Lazy<MatrixWalker<float>> float_walker_;
  Lazy<MatrixWalker<double>> double_walker_;
  Lazy<Packs> packs_;
};

Predictor::Predictor(std::shared_ptr<const Forest> forest)
    : forest_(std::move(forest)), engine_(std::make_unique<Engine>(*forest_, forest_->trees(), true)) {}

Predictor::~Predictor() = default;

void Predictor::predict(const Table& table, int threads, bool inverse_link, double* scores) const {
  const std::vector<double>& base = forest_->base_scores();
  const auto start = [&](double* block, std::size_t rows) {
    for (std::size_t k = 0; k < base.size(); ++k) {
      for (std::size_t row = 0; row < rows; ++row) block[row * base.size() + k] = base[k];
    }
  };
  const auto finish = [&](double* block, std::size_t rows) {
    if (inverse_link) BOSCAGE_KERNEL(invert_link)(forest_->link(), block, rows, base.size());
  };
  engine_->add(table, threads, scores, start, finish);
}

void Predictor::add_rounds(const Table& table, int threads, std::size_t first, std::size_t last,
                           double* scores) const {
  require(first <= last && last <= forest_->rounds(), "the rounds are out of range");
  const Tree* const trees = forest_->trees().data();
  Engine engine(*forest_, {trees + forest_->trees_before(first), trees + forest_->trees_before(last)}, false);
  const auto nothing = [](double* /*block*/, std::size_t /*rows*/) {};
  engine.add(table, threads, scores, nothing, nothing);
}

void Predictor::leaves(const Table& table, int threads, std::int32_t* nodes) const {
  engine_->find_leaves(table, threads, nodes);
}

int Predictor::useful_threads(std::size_t rows) const {
  return static_cast<int>(std::min<std::size_t>(engine_->useful_threads(rows), INT32_MAX));
}

}  // namespace boscage

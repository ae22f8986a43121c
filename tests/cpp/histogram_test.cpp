#include "check.h"
#include "engine/histogram_engine.h"
#include "naive_engine.h"

using namespace boscage;
using namespace boscage::testing;

namespace {

// A pool, a planner and a builder, with every sparse feature kept up as a symmetric tree has it.
struct Histograms {
  Histograms(Team& team, const TreeProblem& problem) : team(team), problem(problem), matrix(*problem.matrix) {
    tiles.select(matrix, matrix.usable_features());
    pool.reset();
    builder.prepare(team);
    rows.set_source(problem.source);
    rows.reset(team, {});
  }

  void build(std::vector<Search> searches) {
    std::vector<HistogramJob> jobs = planner.plan_jobs(rule, searches);
    const HistogramTasks tasks = planner.plan_tasks(team, jobs);
    for (const HistogramTask& task : tasks.sums.tasks)
      task.tile.panel->is_sparse ? builder.build_sparse(task, rule, 0)
                                 : builder.build_dense(task, 0, [](int, auto) {});
    for (const HistogramTask& task : tasks.merges.tasks) {
      builder.merge(task);
      builder.subtract(task, rule, 0);
    }
  }

  void check(std::int32_t node, const std::vector<std::size_t>& members) const {
    for (const std::int32_t feature : matrix.usable_features()) {
      const BinnedFeature& binned = matrix.feature(feature);
      std::vector<std::size_t> summed = members;
      if (matrix.panels()[binned.panel]->is_sparse)
        std::erase_if(summed, [&](std::size_t row) { return problem.bin(row, feature) == binned.zero_bin; });
      const GradientSum* found = pool.sums_of(node, feature);
      for (const GradientSum expected : problem.running_sums(summed, feature)) {
        CHECK(found->gradient == expected.gradient && found->packed == expected.packed);
        ++found;
      }
    }
  }

  Team& team;
  const TreeProblem& problem;
  const BinnedMatrix& matrix;
  TreeSettings settings{.symmetric = true};
  SplitRule rule = problem.rule(settings);
  RowPartitioner rows{
      problem.data,
      [this](const Split& split, std::size_t block, BlockRows, BlockRows, std::uint8_t* scratch) {
        return ByteTest{matrix.column(split.feature, block, scratch), 0,
                        static_cast<std::uint8_t>(split.last_left)};
      },
      false};
  FeatureTiles tiles;
  HistogramPool pool{matrix};
  HistogramPlanner planner{matrix, rows, tiles, pool};
  HistogramBuilder builder{matrix, rows, tiles, pool};
};

Search search_of(std::int32_t node) { return {node, {}, {}, RandomKey(0), {}, {}}; }

void check_root_and_children(Team& team, const TreeProblem& problem) {
  Histograms histograms(team, problem);
  histograms.build({search_of(0)});
  histograms.check(0, problem.rows_in_bag());
  const Partition partition{
      0, 1, {.feature = 0, .left = histograms.pool.sums_of(0, 0)[20], .last_left = 20}, false};
  histograms.pool.pass_down(0, 1);
  histograms.rows.partition(team, {&partition, 1});
  histograms.build({search_of(1), search_of(2)});
  std::vector<std::size_t> sides[2];
  for (const std::size_t row : problem.rows_in_bag()) sides[problem.bin(row, 0) <= 20 ? 0 : 1].push_back(row);
  histograms.check(1, sides[0]);
  histograms.check(2, sides[1]);
}

}  // namespace

TEST(summed_and_subtracted_histograms_hold_the_sums_of_their_rows) {
  for (const auto& [is_uniform, is_coarse] : {std::pair{false, false}, {true, false}, {false, true}}) {
    TreeProblem problem(20'000, is_uniform);
    problem.source.is_coarse = is_coarse;
    // Rows at the limits of a narrow sum, and past them.
    constexpr Gradient kLarge[] = {{4095, 4095}, {-4096, 1}, {4096, 1}, {-4097, 1}, {0, 4096}, {-1e9F, 1e6F}};
    for (std::size_t row = 0; is_coarse && row < 20'000; ++row) {
      if (row < 12'000 || row % 7 == 0) problem.gradients[row] = kLarge[row < 12'000 ? 0 : row % 6];
    }
    CHECK(problem.matrix->panels()[0]->by_bundle && problem.matrix->has_sparse_panels());
    check::for_each_isa([&] {
      for (const int threads : {1, 3, 32})
        Team::assemble(threads, [&](Team& team) { check_root_and_children(team, problem); });
    });
  }
}

TEST(sparse_rows_of_any_length_are_added_once) {
  constexpr std::uint16_t kRows = 700;
  std::vector<Gradient> gradients(kRows);
  for (std::uint16_t row = 0; row < kRows; ++row) gradients[row] = {static_cast<float>(row), 1};
  for (const std::uint32_t longest : {3, 20, 1500}) {
    std::vector<std::uint32_t> starts{0};
    for (std::uint16_t row = 0; row < kRows; ++row)
      starts.push_back(starts.back() + RandomKey(row).below(longest));
    const Buffer<std::uint16_t> bins(starts.back() + SparseBlock::kSpareEntries);
    for (std::uint32_t at = 0; at < starts.back(); ++at) bins[at] = RandomKey(at).below(50);
    std::vector<std::uint16_t> rows;
    std::vector<std::int64_t> expected(50);
    for (std::uint16_t row = 1; row < kRows; row += 2) {
      rows.push_back(row);
      for (std::uint32_t at = starts[row]; at < starts[row + 1]; ++at) expected[bins[at]] += row;
    }
    check::for_each_isa([&] {
      std::vector<GradientSum> sums(50);
      BOSCAGE_KERNEL(add_sparse)(rows.data(), rows.size(), {gradients.data(), nullptr, nullptr, {}},
                                 {0, starts.data(), bins.data()}, sums.data(), {});
      CHECK(std::ranges::equal(sums, expected, {}, &GradientSum::gradient));
    });
  }
}

TEST(the_pool_reuses_memory) {
  const TreeProblem problem(100);
  HistogramPool pool(*problem.matrix);
  pool.reset();
  pool[0] = pool.take();
  const GradientSum* const memory = pool[0].sums.data();
  pool.pass_down(0, 1);
  CHECK(!pool[0].sums && pool[1].sums.data() == memory);
  pool.reset();
  CHECK(pool.take().sums.data() == memory);
}

TEST(the_engine_grows_the_naive_tree_and_labels_every_row) {
  const TreeProblem problem(6000);
  HistogramEngine engine(problem.data, *problem.matrix);
  engine.set_source(problem.source);
  for (const TreeSettings& settings :
       {TreeSettings{.max_depth = 12, .min_samples_leaf = 3},
        TreeSettings{.max_depth = 20, .max_leaf_nodes = 60, .l1_regularization = 50, .colsample_bytree = 0.7},
        TreeSettings{.max_features = 0.3, .symmetric = true}}) {
    const SplitRule rule = problem.rule(settings);
    NaiveEngine naive(problem);
    Team alone;
    const Tree expected = grow_tree(alone, naive, rule, RandomKey(1)).tree;
    for (const int threads : {1, 3}) {
      GrownTree grown;
      Team::assemble(threads, [&](Team& team) { grown = grow_tree(team, engine, rule, RandomKey(1)); });
      CHECK(have_same_splits(grown.tree, expected));
      std::vector<std::uint32_t> leaf_of(problem.data.rows());
      for (std::size_t group = 0; group < engine.groups().size(); ++group)
        engine.label_group(group, grown.leaf_of_node, &leaf_of[engine.groups().first_row(group)]);
      for (std::size_t row = 0; row < leaf_of.size(); ++row) {
        const Node* node = grown.tree.nodes.data();
        while (!node->is_leaf()) {
          const double value = problem.sample.cells[row * SampleRows::kColumns + node->feature];
          node = &grown.tree.nodes[node->child + (grown.tree.goes_left(*node, value) ? 0 : 1)];
        }
        CHECK(std::cmp_equal(leaf_of[row], node->child));
      }
    }
  }
}

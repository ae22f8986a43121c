#include <thread>

#include "check.h"
#include "model/adjust.h"
#include "model/features/pair_keys.h"
#include "model/forest_builder.h"
#include "model/forest_switch.h"
#include "predict/key_index.h"
#include "predict/matrix_walker.h"
#include "predict/packed_trees.h"
#include "predict/predictor.h"
#include "predict/reference.h"
#include "random_forest.h"

using namespace boscage;
using namespace boscage::testing;

namespace {

using Scores = std::vector<double>;

Scores expected_scores(const Forest& forest, const Table& table) {
  Scores scores(table.rows * forest.outputs());
  reference_scores(forest, table, scores.data());
  return scores;
}

Scores base_scores(const Forest& forest, const Table& table) {
  Scores scores;
  for (std::size_t row = 0; row < table.rows; ++row) {
    scores.insert(scores.end(), forest.base_scores().begin(), forest.base_scores().end());
  }
  return scores;
}

Scores predicted(const Predictor& predictor, const Table& table, int threads, bool inverse_link = false) {
  Scores scores(table.rows * predictor.forest().outputs());
  predictor.predict(table, threads, inverse_link, scores.data());
  return scores;
}

// Runs the block kernels even where the predictor would choose to walk.
Scores packed_scores(const Forest& forest, const Table& table) {
  Scores scores = base_scores(forest, table);
  for (std::span<const Tree> trees = forest.trees(); !trees.empty();) {
    const PackedTrees pack(forest, trees, find_leaf_units(forest));
    std::vector<RowMask> scratch(pack.scratch_masks());
    for (std::size_t row = 0; row < table.rows; row += kMaskRows) {
      pack.add(table, row, std::min(kMaskRows, table.rows - row), scratch.data(),
               &scores[row * forest.outputs()]);
    }
  }
  return scores;
}

template <class T>
Scores matrix_scores(const Forest& forest, const Table& table) {
  Scores scores = base_scores(forest, table);
  MatrixWalker<T>(forest, forest.trees()).add(table, 0, table.rows, scores.data());
  return scores;
}

void check_every_storage(const ForestRecipe& recipe) {
  Draws draws(recipe.trees * 1000 + recipe.splits + recipe.outputs);
  const auto forest = random_forest(recipe, draws);
  const Predictor predictor(forest);
  for (int storage = 0; storage <= static_cast<int>(Storage::sparse_columns); ++storage) {
    for (const int rows : {0, 3, 513 + draws.below(100)}) {
      RandomTable table(recipe, rows, static_cast<Storage>(storage), draws.chance(0.5) ? 0.1 : 0, draws);
      if (draws.chance(0.5)) table.sparse.absent = std::nan("");
      const Scores expected = expected_scores(*forest, table);
      check::for_each_isa([&] {
        CHECK(predicted(predictor, table, 2) == expected);
        if (storage == 0 && std::ranges::all_of(forest->trees(), PackedTrees::can_pack)) {
          CHECK(packed_scores(*forest, table) == expected);
        }
        if (recipe.derived || recipe.category_columns > 0) return;
        if (table.is_row_major(Scalar::f32)) CHECK(matrix_scores<float>(*forest, table) == expected);
        if (table.is_row_major(Scalar::f64)) CHECK(matrix_scores<double>(*forest, table) == expected);
      });
    }
  }
}

std::int32_t second_code(std::span<const double> edges, double cell) {
  if (edges.empty()) return category_code(cell);
  if (std::isnan(cell)) return static_cast<std::int32_t>(edges.size()) + 1;
  return static_cast<std::int32_t>(std::ranges::count_if(edges, [&](double edge) { return cell > edge; }));
}

constexpr ForestRecipe kEverything{
    .category_columns = 2, .derived = true, .trees = 40, .outputs = 3, .vector_leaves = true};

}  // namespace

TEST(every_tree_shape) {
  for (const Growth growth : {Growth::full, Growth::symmetric, Growth::random, Growth::chain}) {
    for (const int splits : {0, 1, 3, 7, 15, 50, 255, 256, 1023})
      check_every_storage({.trees = 5, .growth = growth, .splits = splits});
  }
  check_every_storage({.trees = 0});
  check_every_storage({.trees = 70, .splits = 300});
}

TEST(huge_trees) {
  check_every_storage({.trees = 1, .growth = Growth::chain, .splits = 32'767});
  check_every_storage({.trees = 1, .growth = Growth::symmetric, .splits = 32'767});
  check_every_storage({.trees = 2, .growth = Growth::chain, .splits = 200'000});
}

TEST(several_outputs) {
  for (const int outputs : {2, 3, 5, 7, 8, 9, 14, 17, 26}) {
    check_every_storage({.trees = 50, .outputs = outputs});
    check_every_storage({.trees = 30, .splits = 300, .outputs = outputs, .vector_leaves = true});
  }
}

// With many steps the sums of a group, or single leaves, would overflow 16 bits.
TEST(leaves_that_are_whole_steps) {
  for (const int steps : {100, 5000, 32'767, 32'768})
    check_every_storage({.trees = 60, .splits = 300, .most_steps = steps});
  for (const int outputs : {2, 7, 13, 17, 40})
    check_every_storage(
        {.trees = 40, .splits = 140, .outputs = outputs, .vector_leaves = true, .most_steps = 3000});
}

TEST(units_hold_only_while_sums_are_exact) {
  Draws draws(6);
  const auto covered = [](const Forest& forest) {
    return find_leaf_units(forest).end - forest.trees().data();
  };
  const auto stepped = random_forest({.most_steps = 100}, draws);
  CHECK(covered(*stepped) == 18 && find_leaf_units(*stepped).units[0] == 3 * 0x1p-9);
  for (const double base : {0.1, 0x1p60})
    CHECK(covered({stepped->columns(), stepped->features(), stepped->trees(), {base}, Link::identity}) < 2);
  for (const Link link : {Link::identity, Link::softmax}) {
    const auto forest = random_forest({.outputs = 2, .vector_leaves = true}, draws, link);
    CHECK(covered(*forest) < 2 && covered(rounded(*forest, 0)) == 20);
    CHECK(covered(shifted(rounded(*forest, 0), std::vector{0.1, -123.4})) == 20);
  }
}

TEST(a_switch_between_rounded_forests_keeps_whole_steps) {
  Draws draws(10);
  const ForestRecipe recipe{.outputs = 2, .vector_leaves = true};
  const Forest usual = rounded(*random_forest(recipe, draws), 0);
  const auto other = random_forest(recipe, draws);
  const Forest later = rounded(weighted_sum(std::vector{other.get()}, std::vector{0.03}), 0);
  const Forest both = switch_forests(usual, later, {0, 0, 2, {}});
  CHECK(find_leaf_units(both).covers(both.trees().back()));
  const RandomTable table(recipe, 200, Storage::columns_f64, 0, draws);
  const Scores sides[] = {expected_scores(usual, table), expected_scores(later, table)};
  const Scores found = expected_scores(both, table);
  for (std::size_t at = 0; at < found.size(); ++at) {
    const bool is_later = read_number(table.dense[0], at / 2) > 0;
    CHECK_NEAR(found[at], sides[is_later ? 1 : 0][at], is_later ? 2e-4 : 0);
  }
}

TEST(a_huge_leaf_leaves_the_base_score_alone) {
  Draws draws(7);
  const auto forest = random_forest({}, draws);
  std::vector<Tree> trees = forest->trees();
  trees[3].values[0] = 1e18;
  const Forest huge(forest->columns(), forest->features(), trees, {0.3}, Link::identity);
  CHECK(rounded(huge, 0).base_scores()[0] == 0.3);
}

TEST(pair_keys_follow_their_definition) {
  const std::vector<double> cells = {0, 1, 2.5, 7, -0.5, -1, std::nan(""), HUGE_VAL, INT32_MAX, 0x1p31, -0.0};
  std::vector<std::int64_t> keys(cells.size());
  for (const std::vector<double>& edges : {std::vector<double>{}, {-1, 0, 2, 7, 9}}) {
    for (const double first : cells) {
      const std::vector<double> firsts(cells.size(), first);
      check::for_each_isa([&] {
        BOSCAGE_KERNEL(make_pair_keys)(firsts.data(), cells.data(), cells.size(), edges.data(), edges.size(),
                                       keys.data());
        for (std::size_t row = 0; row < cells.size(); ++row)
          CHECK(keys[row] == pair_key(category_code(first), second_code(edges, cells[row])));
      });
    }
  }
}

TEST(an_index_finds_small_and_large_keys) {
  Draws draws(8);
  for (const int bound : {1, 30, 300, INT32_MAX}) {
    std::vector<std::int64_t> wanted = {-1, INT64_MIN, INT64_MAX};
    std::vector<std::int64_t> keys;
    for (int i = 0; i < 700; ++i) {
      wanted.push_back(pair_key(draws.below(bound), draws.below(bound)));
      if (i % 2 == 0 && bound > 1) keys.push_back(wanted.back());
    }
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    std::vector<std::uint32_t> places(wanted.size());
    KeyIndex(keys).find(wanted.data(), wanted.size(), places.data());
    for (std::size_t at = 0; at < wanted.size(); ++at)
      CHECK(places[at] == std::ranges::find(keys, wanted[at]) - keys.begin());
  }
}

TEST(every_feature_kind) {
  check_every_storage(kEverything);
  check_every_storage({.category_columns = 4, .levels = 3000, .derived = true});
  check_every_storage(
      {.columns = 2, .category_columns = 2, .levels = 3, .growth = Growth::symmetric, .splits = 31});
}

TEST(many_thresholds_and_many_columns) {
  check_every_storage({.columns = 4, .derived = true, .distinct = 2000, .trees = 60, .splits = 200});
  check_every_storage({.distinct = 100'000, .trees = 100, .growth = Growth::full, .splits = 1000});
  check_every_storage({.columns = 1500, .trees = 6});
  check_every_storage({.columns = 250, .trees = 60});
}

TEST(only_whole_rows_of_one_type_are_row_major) {
  Draws draws(5);
  for (int storage = 0; storage <= static_cast<int>(Storage::sparse_columns); ++storage) {
    const RandomTable table({}, 5, static_cast<Storage>(storage), 0, draws);
    CHECK(table.is_row_major(Scalar::f32) == (static_cast<Storage>(storage) == Storage::rows_f32));
    CHECK(table.is_row_major(Scalar::f64) == (static_cast<Storage>(storage) == Storage::rows_f64));
  }
}

// A sparse block is spread out if the trees use few columns, and otherwise masked entry by entry.
TEST(absent_entries_are_zero_or_missing) {
  for (const int columns : {20, 600}) {
    Draws draws(columns);
    const ForestRecipe recipe{.columns = columns, .trees = 60};
    const auto forest = random_forest(recipe, draws);
    RandomTable table(recipe, 530, Storage::sparse_rows, 0, draws);
    const Scores as_zero = expected_scores(*forest, table);
    CHECK(packed_scores(*forest, table) == as_zero);
    table.sparse.absent = std::nan("");
    const Scores as_missing = expected_scores(*forest, table);
    CHECK(as_missing != as_zero);
    check::for_each_isa([&] { CHECK(packed_scores(*forest, table) == as_missing); });
  }
}

TEST(rounds_add_up_to_the_prediction) {
  Draws draws(1);
  const auto forest = random_forest(kEverything, draws);
  const Predictor predictor(forest);
  for (const int rows : {2, 700}) {
    const RandomTable table(kEverything, rows, Storage::rows_f64, 0.1, draws);
    Scores scores = base_scores(*forest, table);
    for (std::size_t first = 0, last = 0; first < forest->rounds(); first = last) {
      last = std::min(first + draws.below(4), forest->rounds());
      predictor.add_rounds(table, 2, first, last, scores.data());
    }
    CHECK(scores == expected_scores(*forest, table));
    CHECK_THROWS(std::invalid_argument,
                 predictor.add_rounds(table, 1, 0, forest->rounds() + 1, scores.data()));
  }
}

TEST(rounds_are_added_in_order_to_any_scores) {
  Draws draws(9);
  const ForestRecipe recipe{.trees = 60, .most_steps = 100};
  const auto forest = random_forest(recipe, draws);
  const RandomTable table(recipe, 700, Storage::columns_f64, 0, draws);
  const Forest offset(forest->columns(), forest->features(), forest->trees(), {0.1}, Link::identity);
  check::for_each_isa([&] {
    Scores scores = base_scores(offset, table);
    Predictor(forest).add_rounds(table, 1, 0, forest->rounds(), scores.data());
    CHECK(scores == expected_scores(offset, table));
  });
}

TEST(leaves_are_those_of_the_reference) {
  Draws draws(2);
  const auto forest = random_forest(kEverything, draws);
  for (const Storage storage : {Storage::mixed, Storage::sparse_rows}) {
    const RandomTable table(kEverything, 2000, storage, 0.1, draws);
    std::vector<std::int32_t> nodes(table.rows * forest->trees().size());
    Predictor(forest).leaves(table, 2, nodes.data());
    auto node = nodes.begin();
    for (std::size_t row = 0; row < table.rows; ++row) {
      for (const Tree& tree : forest->trees()) CHECK(*node++ == walk(*forest, tree, table, row));
    }
  }
}

TEST(threads_share_a_fresh_predictor) {
  Draws draws(3);
  const auto forest = random_forest(kEverything, draws, Link::softmax);
  const RandomTable table(kEverything, 5000, Storage::rows_f32, 0.1, draws);
  Scores expected = expected_scores(*forest, table);
  invert_link<Isa::baseline>(Link::softmax, expected.data(), table.rows, forest->outputs());
  const Predictor predictor(forest);
  CHECK(predictor.useful_threads(1) == 1 && predictor.useful_threads(table.rows) > 1);
  Scores results[3];
  std::vector<std::thread> callers;
  for (int i = 0; i < 3; ++i)
    callers.emplace_back([&, i] { results[i] = predicted(predictor, table, i + 1, true); });
  for (std::thread& caller : callers) caller.join();
  for (const Scores& result : results) CHECK(result == expected);
}

TEST(other_columns_are_refused) {
  Draws draws(4);
  const Predictor predictor(random_forest({.columns = 5}, draws));
  CHECK_THROWS(std::invalid_argument,
               predicted(predictor, RandomTable({.columns = 4}, 1, Storage::rows_f32, 0, draws), 1));
}

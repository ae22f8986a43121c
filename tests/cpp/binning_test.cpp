#include <algorithm>
#include <numeric>

#include "check.h"
#include "data/binned_matrix.h"
#include "data/rounding.h"
#include "data/value_sort.h"
#include "sample_rows.h"

using namespace boscage;
using namespace boscage::testing;

TEST(the_radix_sort_is_a_stable_sort) {
  for (const double offset : {0.0, 1e15}) {
    std::vector<double> values{-0.0, 0.0, HUGE_VAL, -HUGE_VAL, 5e-324};
    for (int at = 0; at < 5000; ++at)
      values.push_back(offset + std::round(2000 * RandomKey(at).uniform() - 1000) / 4);
    std::vector<std::uint32_t> expected(values.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](std::uint32_t at) { return values[at]; });
    CHECK(sorted_order(values) == expected);
  }
}

TEST(a_threshold_parts_any_two_values) {
  const double values[] = {-HUGE_VAL, -1.7e308, -5e-324, 0, 5e-324, 1, std::nextafter(1.0, 2.0),
                           1.7e308,   HUGE_VAL};
  for (const double low : values) {
    for (const double high : values) {
      for (const bool is_computed : {false, true}) {
        const double threshold = Rounding{is_computed}.threshold_between(low, high);
        CHECK(low >= high || (low <= threshold && threshold < high));
      }
    }
  }
}

TEST(a_threshold_sends_a_number_and_its_float32_the_same_way) {
  for (int trial = 0; trial < 5000; ++trial) {
    const RandomKey key = RandomKey(0)[trial];
    const double middle = trial < 40 ? std::ldexp(trial % 2 - 0.5, trial / 2 - 30)
                                     : std::ldexp(key.uniform() - 0.5, trial % 60 - 30);
    const double threshold =
        Rounding{}.threshold_between(middle - std::abs(middle) / 8, middle + std::abs(middle) / 8);
    CHECK_NEAR(threshold, middle, 2e-7 * std::abs(middle));
    CHECK(static_cast<float>(threshold) <= threshold);
    CHECK(static_cast<float>(std::nextafter(threshold, HUGE_VAL)) > threshold);
  }
}

TEST(isolated_values_never_take_more_bins_than_allowed) {
  std::vector<double> values(3000);
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = RandomKey(row).uniform() + 1000.0 * static_cast<double>(row < 2900 ? row % 40 : row * row);
  Table table;
  table.rows = values.size();
  table.columns = 1;
  table.dense = {{reinterpret_cast<const char*>(values.data()), sizeof(double)}};
  Communicator alone;
  const Dataset data({{&table, 0, table.rows}}, nullptr, {0}, alone);
  Team team;
  for (int bins = 2; bins <= kMaxBins; ++bins) {
    const std::vector<double> edges = find_bin_edges(team, data, {{{.columns = {0}}}}, bins)[0].edges;
    CHECK(std::ssize(edges) < bins && std::ssize(edges) >= bins * 7 / 8 - 1 && std::ranges::is_sorted(edges));
  }
}

TEST(a_sparse_column_is_searched_as_by_bisection) {
  constexpr std::int32_t kRows = 3000;
  // Empty, even, and crowded at either end or in the middle.
  const std::pair<int, int> spans[] = {{0, 0}, {0, kRows}, {0, 400}, {2500, kRows}, {1400, 1600}};
  for (const auto& [from, to] : spans) {
    std::vector<std::int32_t> indices;
    for (std::int32_t row = from; row < to; ++row) {
      if (RandomKey(row).uniform() < 0.6) indices.push_back(row);
    }
    const std::int64_t starts[] = {0, std::ssize(indices)};
    const Compressed sparse{starts, indices.data(), {}};
    for (std::int32_t row = 0; row <= kRows; ++row)
      CHECK(sparse.seek(0, row, kRows) == std::ranges::lower_bound(indices, row) - indices.begin());
  }
}

TEST(only_training_rows_fill_a_numeric_column) {
  SampleRows sample(300);
  for (std::size_t row = 0; row < 200; ++row) {
    for (const std::size_t column : {1, 4, 7}) sample.cells[row * SampleRows::kColumns + column] = 0;
  }
  Communicator alone;
  const Dataset data({{&sample.table, 0, 200}, {&sample.table, 200, 100, 200, true}}, nullptr,
                     sample.level_counts, alone);
  CHECK(data.empty_columns() == 2 && data.filled_columns()[1] == 2 && data.filled_columns()[6] == 8);
}

TEST(sparse_columns_are_binned_as_dense_ones_on_any_threads) {
  constexpr std::size_t kRows = 24'000;
  const SampleRows sample(kRows);
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> rows;
  std::vector<double> values;
  for (std::size_t column = 0; column < SampleRows::kColumns; ++column) {
    for (std::size_t row = 0; row < kRows; ++row) {
      const double value = sample.cells[row * SampleRows::kColumns + column];
      if (value == 0) continue;
      rows.push_back(static_cast<std::int32_t>(row));
      values.push_back(value);
    }
    starts.push_back(std::ssize(rows));
  }
  const Table sparse{
      kRows,
      SampleRows::kColumns,
      Table::Layout::sparse_columns,
      {},
      {starts.data(), rows.data(), {reinterpret_cast<const char*>(values.data()), sizeof(double)}}};
  // Enough features for each of two threads to sample its own, in several panels.
  std::vector<TrainingFeature> features(300);
  for (int at = 0; at < std::ssize(features); ++at)
    features[at].feature.columns = {at < 6 ? at : 6 + at % 18};
  Communicator alone;
  const auto data_of = [&](const Table& table) {
    return Dataset({{&table, 0, 19'000}, {&table, 19'000, 5000, 19'000, true}}, sample.weights.data(),
                   sample.level_counts, alone);
  };
  const Dataset dense_data = data_of(sample.table);
  const Dataset data = data_of(sparse);
  Team one;
  const BinnedMatrix expected(one, dense_data, {features.begin(), features.begin() + 24}, kMaxBins);
  std::vector<std::uint8_t> scratch(2 * kBlockRows);
  for (const int threads : {1, 2, 5}) {
    Team::assemble(threads, [&](Team& team) {
      const BinnedMatrix matrix(team, data, features, kMaxBins);
      for (int at = 0; at < std::ssize(features); ++at) {
        const int same = at < 24 ? at : 6 + (at - 6) % 18;
        CHECK(matrix.feature(at).edges == expected.feature(same).edges);
        for (std::size_t block = 0; block < data.blocks().size(); ++block) {
          const std::uint8_t* const bins = matrix.column(at, block, scratch.data());
          CHECK(std::equal(bins, bins + data.blocks()[block].rows,
                           expected.column(same, block, &scratch[kBlockRows])));
        }
      }
    });
  }
}

TEST(bins_follow_their_edges_and_share_the_rows_evenly) {
  SampleRows sample(20'000);
  // A change of sign would end one bin early.
  for (std::size_t row = 0; row < sample.table.rows; ++row) sample.cells[row * SampleRows::kColumns] += 100;
  Communicator alone;
  const Dataset data({{&sample.table, 0, sample.table.rows}}, nullptr, sample.level_counts, alone);
  std::vector<TrainingFeature> features(SampleRows::kColumns);
  for (int column = 0; column < std::ssize(features); ++column) features[column].feature.columns = {column};
  Team team;
  const BinnedMatrix matrix(team, data, features, 50);
  CHECK(matrix.panels().size() == 2 && matrix.panels()[1]->is_sparse);
  std::vector<std::uint8_t> scratch(kBlockRows);
  std::vector<int> first_column_counts(matrix.feature(0).bins());
  for (int column = 0; column < std::ssize(features); ++column) {
    const std::vector<double>& edges = matrix.feature(column).edges;
    CHECK(edges.size() < 50);
    for (std::size_t index = 0; index < data.blocks().size(); ++index) {
      const std::uint8_t* bins = matrix.column(column, index, scratch.data());
      for (std::size_t row = 0; row < data.blocks()[index].rows; ++row) {
        const double value = sample.cells[(data.blocks()[index].first + row) * SampleRows::kColumns + column];
        CHECK(bins[row] == (std::isnan(value) ? 0 : 1 + std::ranges::count_if(edges, [&](double edge) {
                                                      return edge < value;
                                                    })));
        if (column == 0) ++first_column_counts[bins[row]];
      }
    }
  }
  for (int bin = 1; bin <= 50; ++bin) CHECK_NEAR(first_column_counts[bin], 400, 12);
}

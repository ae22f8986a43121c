#include "base/bin_search.h"

#include "check.h"
#include "random_forest.h"

using namespace boscage;
using namespace boscage::testing;

TEST(a_bin_counts_the_edges_below) {
  Draws draws(0);
  for (const int edge_count : {0, 1, 8, 9, 30, 100, 255}) {
    const ForestRecipe recipe{.columns = 45, .distinct = draws.chance(0.5) ? 400 : 20};
    std::vector<std::vector<double>> edges(recipe.columns);
    std::vector<BinSearch> searches;
    for (int column = 0; column < recipe.columns; ++column) {
      for (int i = 0; i < edge_count; ++i) edges[column].push_back(draws.number(recipe.distinct, column));
      std::ranges::sort(edges[column]);
      if (column % 3 == 0)
        edges[column].erase(std::unique(edges[column].begin(), edges[column].end()), edges[column].end());
      searches.emplace_back(edges[column], column * 5);
    }
    for (int storage = 0; storage <= static_cast<int>(Storage::sparse_columns); ++storage) {
      const RandomTable table(recipe, 350, static_cast<Storage>(storage), 0.05, draws);
      const std::size_t first = draws.below(50);
      const std::size_t count = table.rows - first;
      check::for_each_isa([&] {
        std::vector<std::uint8_t> bins(table.columns * count);
        std::vector<BinnedColumn> columns;
        for (std::size_t column = 0; column < table.columns; column += draws.chance(0.8) ? 1 : 2) {
          columns.push_back({column, &searches[column], &bins[column * count]});
        }
        bin_columns(table, columns, first, count);
        for (const auto& [column, search, found] : columns) {
          for (std::size_t row = 0; row < count; ++row) {
            double value = 0;
            table.read(column, first + row, 1, &value);
            const std::size_t below = std::ranges::lower_bound(edges[column], value) - edges[column].begin();
            CHECK(found[row] == (std::isnan(value) ? column * 5 : below));
            CHECK(found[row] == search->find(value));
          }
        }
      });
    }
  }
}

// Such edges let doubles be binned as floats.
TEST(edges_between_two_floats) {
  Draws draws(1);
  for (const int edge_count : {1, 2, 7, 8, 16, 33, 64, 129, 255}) {
    std::vector<double> edges, values = {HUGE_VAL, -HUGE_VAL, 1e300, -1e300, 0.0, -0.0};
    for (int i = 0; i < edge_count; ++i) {
      const auto below = static_cast<float>(draws.uniform() - 0.5);
      const double middle = (double{below} + std::nextafter(below, 1.0F)) / 2;
      edges.push_back(static_cast<float>(middle) == below ? middle : std::nextafter(middle, -1));
      values.insert(values.end(), {std::nextafter(middle, -1), middle, std::nextafter(middle, 1)});
    }
    std::ranges::sort(edges);
    const BinSearch search(edges, 255);
    check::for_each_isa([&] {
      std::vector<std::uint8_t> bins(values.size());
      search.find(values.data(), values.size(), bins.data());
      for (std::size_t at = 0; at < values.size(); ++at)
        CHECK(bins[at] == std::ranges::lower_bound(edges, values[at]) - edges.begin());
    });
  }
}

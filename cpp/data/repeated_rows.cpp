#include "data/repeated_rows.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <tuple>

#include "base/contents.h"
#include "base/random.h"

namespace boscage {
namespace {

constexpr std::size_t kSampleRows = 32768;
constexpr std::size_t kMostIdColumns = 2;

// Zero adds nothing to a row's hash, so a sparse table costs only its entries.
std::uint64_t hash_cell(std::size_t column, double value) {
  const std::uint64_t bits = std::isnan(value) ? 1 : std::bit_cast<std::uint64_t>(value);
  return value == 0 ? 0 : RandomKey(bits + column * 0x9e3779b97f4a7c15).bits();
}

// A text or a vector is read as a whole number that stands for it.
void read_cells(const Table& table, std::size_t column, std::size_t first, std::size_t count, double* out) {
  const Contents* const contents = table.contents_of(column);
  if (contents == nullptr) return table.read(column, first, count, out);
  for (std::size_t at = 0; at < count; ++at) out[at] = static_cast<double>(contents->hash(first + at) >> 11);
}

// Calls visit(column, row within the block, its cell's hash).
template <class Visit>
void for_each_cell(const Block& block, std::span<const std::int32_t> left_out, const Visit& visit) {
  const Table& table = *block.table;
  const bool is_sparse = table.layout == Table::Layout::sparse_columns;
  const std::size_t step = is_sparse ? block.rows : 256;
  std::vector<double> values(step);
  for (std::size_t first = 0; first < block.rows; first += step) {
    const std::size_t count = std::min(step, block.rows - first);
    for (std::size_t column = 0; column < table.columns; ++column) {
      if (std::ranges::binary_search(left_out, static_cast<std::int32_t>(column))) continue;
      if (!is_sparse) {
        read_cells(table, column, block.table_row + first, count, values.data());
        for (std::size_t at = 0; at < count; ++at) visit(column, first + at, hash_cell(column, values[at]));
        continue;
      }
      const std::int64_t begin = table.sparse.seek(column, block.table_row);
      const std::size_t entries = table.sparse.seek(column, block.table_row + count) - begin;
      table.sparse.values.read(begin, entries, values.data());
      for (std::size_t at = 0; at < entries; ++at)
        visit(column, table.sparse.indices[begin + at] - block.table_row, hash_cell(column, values[at]));
    }
  }
}

std::vector<std::uint32_t> random_places(std::uint32_t count) {
  std::vector<std::uint32_t> places(count);
  for (std::uint32_t at = 0; at < count; ++at) {
    places[at] = at;
    std::swap(places[at], places[RandomKey()[at].below(at + 1)]);
  }
  return places;
}

// With `rotates`, each column is first moved along its block by a distance of its own. Columns of few values
// go on repeating rows after that, and copies do not. The rows are shuffled before, or copies at equal
// distances, as in a table appended to itself, would meet again.
std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out,
                                    bool rotates) {
  std::vector<std::int64_t> hashes(data.rows());
  team.for_each(data.blocks().size(), [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    if (block.is_validation) return;
    auto* const own = reinterpret_cast<std::uint64_t*>(hashes.data() + block.first);
    const std::vector<std::uint32_t> places = random_places(rotates ? block.rows : 0);
    for_each_cell(block, left_out, [&](std::size_t column, std::size_t row, std::uint64_t hash) {
      own[rotates ? (places[row] + RandomKey(column).below(block.rows)) % block.rows : row] += hash;
    });
  });
  return hashes;
}

// Columns of whole numbers that all differ, if there are only a few. Each worker judges by its first block.
std::vector<std::int32_t> find_id_columns(const Dataset& data) {
  const Block& block = data.blocks().front();
  std::vector<double> values;
  const auto are_ids = [&](std::size_t column, std::size_t count) {
    values.resize(std::min(count, block.rows));
    read_cells(*block.table, column, block.table_row, values.size(), values.data());
    if (!std::ranges::all_of(values, [](double value) { return value == std::floor(value); })) return false;
    std::ranges::sort(values);
    return std::ranges::adjacent_find(values) == values.end();
  };
  std::vector<std::uint8_t> is_id(data.columns());
  for (std::size_t column = 0; column < is_id.size(); ++column)
    is_id[column] =
        static_cast<std::uint8_t>(are_ids(column, 4) && are_ids(column, 64) && are_ids(column, block.rows));
  data.communicator().merge(is_id, std::ranges::min);
  std::vector<std::int32_t> found;
  for (std::int32_t column = 0; column < std::ssize(is_id); ++column) {
    if (is_id[column] != 0) found.push_back(column);
  }
  return found.size() <= kMostIdColumns && found.size() < data.columns() ? found : decltype(found){};
}

struct Census {
  double rows = 0;
  double distinct = 0;
  double single = 0;  // rows that nothing repeats
  // Whether a tenth of the rows, or of a class, repeat another.
  bool has_repeats = false;
  // How often two equal rows differ in target, over how often any two rows do.
  double discord = 0;
};

// Rows are sampled by their hashes, which keeps equal ones together.
Census take_census(const Dataset& data, const std::vector<std::int64_t>& hashes,
                   std::span<const double> targets, bool has_classes) {
  const std::uint64_t step = data.training_rows() / kSampleRows + 1;
  struct Row {
    std::int64_t cells;
    std::uint64_t target;
    auto operator<=>(const Row&) const = default;
  };
  std::vector<Row> sample;
  data.for_each_training_row([&](std::size_t row) {
    if (static_cast<std::uint64_t>(hashes[row]) % step != 0) return;
    sample.push_back({hashes[row], 0});
    for (std::size_t at = row; at < targets.size(); at += data.rows())
      sample.back().target += hash_cell(at / data.rows(), targets[at]);
  });
  sample = data.communicator().gather(sample);
  std::ranges::sort(sample);
  Census census{.rows = static_cast<double>(sample.size())};
  for (std::size_t at = 0; at < sample.size(); ++at)
    census.distinct += at == 0 || sample[at].cells != sample[at - 1].cells ? 1 : 0;
  if (census.rows - census.distinct < 10) return census;

  struct Target {
    double rows = 0, distinct = 0, repeated = 0;
  };
  std::map<std::uint64_t, Target> by_target;
  double differing = 0;
  for (auto first = sample.begin(); first != sample.end();) {
    const auto last = std::ranges::upper_bound(first, sample.end(), first->cells, {}, &Row::cells);
    const auto equal = static_cast<double>(last - first);
    census.single += equal == 1 ? 1 : 0;
    while (first != last) {
      Target& target = by_target[first->target];
      const auto alike = static_cast<double>(std::upper_bound(first, last, *first) - first);
      target = {target.rows + alike, target.distinct + 1, target.repeated + (equal > 1 ? alike : 0)};
      differing += alike * (equal - alike) / std::max(equal - 1, 1.0);
      first += static_cast<std::ptrdiff_t>(alike);
    }
  }
  census.has_repeats = census.distinct <= 0.9 * census.rows;
  double by_chance = 0;
  for (const auto& [hash, target] : by_target) {
    by_chance += target.repeated * (1 - target.rows / census.rows);
    census.has_repeats |= has_classes && target.rows >= 30 && target.distinct <= 0.75 * target.rows;
  }
  census.discord = differing / by_chance;
  return census;
}

}  // namespace

std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out) {
  return hash_rows(team, data, left_out, false);
}

std::optional<Copies> find_copies(Team& team, const Dataset& data, std::span<const double> targets,
                                  bool has_classes) {
  for (const bool drops_ids : {false, true}) {
    Copies copies{{}, drops_ids ? find_id_columns(data) : std::vector<std::int32_t>{}};
    if (drops_ids && copies.id_columns.empty()) break;
    copies.groups = hash_rows(team, data, copies.id_columns);
    const Census seen = take_census(data, copies.groups, targets, has_classes);
    // With so few distinct rows, new ones will be among them. Without a column, more agreement is asked for.
    if (!seen.has_repeats || seen.distinct < std::max(20.0, seen.rows / 30) ||
        !(seen.discord < (drops_ids ? 0.1 : 0.4)))
      continue;
    // The share of single rows is about that of new rows which will repeat none (Good, 1953).
    if (!drops_ids && seen.single >= 0.2 * seen.rows) return copies;
    const Census rotated = take_census(data, hash_rows(team, data, copies.id_columns, true), {}, false);
    if (seen.distinct <= 0.9 * rotated.distinct) return copies;
  }
  return std::nullopt;
}

}  // namespace boscage

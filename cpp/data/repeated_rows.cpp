#include "data/repeated_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <iterator>
#include <map>
#include <numeric>

#include "base/contents.h"
#include "base/random.h"

namespace boscage {
namespace {

constexpr std::size_t kSampleRows = 32768;
constexpr std::size_t kMostIdColumns = 2;
constexpr double kFewestGroups = 20;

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

// Calls visit(column, row within the block, its cell).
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
        for (std::size_t at = 0; at < count; ++at) visit(column, first + at, values[at]);
        continue;
      }
      const auto [begin, entries] = table.entries_of(column, block.table_row, count);
      table.sparse.values.read(begin, entries, values.data());
      for (std::size_t at = 0; at < entries; ++at)
        visit(column, table.sparse.indices[begin + at] - block.table_row, values[at]);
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

enum class Hashing : std::uint8_t {
  exact,
  as_float32,
  // Each column is first moved along its block by a distance of its own. Columns of few values go on
  // repeating rows after that, and copies do not. The rows are shuffled before, or copies at equal
  // distances, as in a table appended to itself, would meet again.
  rotated,
};

std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out,
                                    Hashing how) {
  std::vector<std::int64_t> hashes(data.rows());
  team.for_each(data.blocks().size(), [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    if (block.is_validation) return;
    auto* const own = reinterpret_cast<std::uint64_t*>(hashes.data() + block.first);
    const std::vector<std::uint32_t> places = random_places(how == Hashing::rotated ? block.rows : 0);
    for_each_cell(block, left_out, [&](std::size_t column, std::size_t row, double cell) {
      if (how == Hashing::rotated) row = (places[row] + RandomKey(column).below(block.rows)) % block.rows;
      own[row] += hash_cell(column, how == Hashing::as_float32 ? static_cast<float>(cell) : cell);
    });
  });
  return hashes;
}

// Columns of whole numbers that all differ, if there are only a few. Each worker judges by its first block.
Columns find_id_columns(const Dataset& data) {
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
  Columns found;
  for (std::int32_t column = 0; column < std::ssize(is_id); ++column) {
    if (is_id[column] != 0) found.push_back(column);
  }
  return found.size() <= kMostIdColumns && found.size() < data.columns() ? found : decltype(found){};
}

struct Row {
  std::int64_t cells;
  std::uint64_t target;
  auto operator<=>(const Row&) const = default;
};

// In order. Rows are sampled by their hashes, which keeps equal ones together.
template <class TargetOf>
std::vector<Row> sample_rows(const Dataset& data, const std::vector<std::int64_t>& hashes,
                             const TargetOf& target_of) {
  const std::uint64_t step = data.training_rows() / kSampleRows + 1;
  std::vector<Row> sample;
  data.for_each_training_row([&](std::size_t row) {
    if (static_cast<std::uint64_t>(hashes[row]) % step == 0)
      sample.push_back({hashes[row], static_cast<std::uint64_t>(target_of(row))});
  });
  sample = data.communicator().gather(sample);
  std::ranges::sort(sample);
  return sample;
}

double count_distinct(const std::vector<Row>& sample) {
  double distinct = 0;
  for (std::size_t at = 0; at < sample.size(); ++at)
    distinct += at == 0 || sample[at].cells != sample[at - 1].cells ? 1 : 0;
  return distinct;
}

struct Census {
  // Whether a tenth of the rows, or a quarter of a class, repeat another.
  bool has_repeats = false;
  // How often two equal rows differ in target, over how often any two rows do.
  double discord = 0;
  // The share of rows that nothing repeats, were each entered once. That is about the share of new rows which
  // will repeat none (Good, 1953).
  double novelty = 0;
  // How many times every row was entered.
  std::int64_t entries = 1;
  // Whether the rows of one class come again far more often than those of the largest.
  bool is_oversampled = false;
};

Census take_census(const std::vector<Row>& sample, bool has_classes) {
  struct Target {
    double rows = 0;
    double repeated = 0;  // rows whose cells another has
    double distinct = 0;
    double copied = 0;  // distinct rows that come again with this target
  };
  std::map<std::uint64_t, Target> by_target;
  std::map<std::ptrdiff_t, double> rows_by_count;
  std::ptrdiff_t entries = 0, runs = 0;
  double differing = 0;
  for (auto first = sample.begin(); first != sample.end();) {
    const auto last = std::ranges::upper_bound(first, sample.end(), first->cells, {}, &Row::cells);
    const auto equal = static_cast<double>(last - first);
    rows_by_count[last - first] += equal;
    while (first != last) {
      const std::ptrdiff_t count = std::upper_bound(first, last, *first) - first;
      const auto alike = static_cast<double>(count);
      Target& target = by_target[first->target];
      target = {target.rows + alike, target.repeated + (equal > 1 ? alike : 0), target.distinct + 1,
                target.copied + (count > 1 ? 1 : 0)};
      differing += alike * (equal - alike) / std::max(equal - 1, 1.0);
      entries = std::gcd(entries, count);
      first += count;
      ++runs;
    }
  }
  if (runs < 8) entries = 1;  // a few counts may share a factor by chance
  const auto rows = static_cast<double>(sample.size());
  Census census{.has_repeats = count_distinct(sample) <= 0.9 * rows,
                .novelty = rows_by_count[entries] / rows,
                .entries = entries};
  const Target usual =
      std::ranges::max_element(by_target, {}, [](const auto& each) { return each.second.distinct; })->second;
  double by_chance = 0;
  for (const auto& [label, target] : by_target) {
    by_chance += target.repeated * (1 - target.rows / rows);
    if (!has_classes || target.rows < 30) continue;
    census.has_repeats |= target.distinct <= 0.75 * target.rows;
    census.is_oversampled |= target.copied / target.distinct >= 2 * usual.copied / usual.distinct + 0.3;
  }
  census.discord = differing / by_chance;
  return census;
}

// The first key that, without the ID columns, tells apart rows that are no copies. With any other, new rows
// would be mistaken for old ones too.
Columns choose_key(Team& team, const Dataset& data, const Copies& copies, const std::vector<Columns>& keys) {
  for (const Columns& offered : keys) {
    Columns key, left_out;
    std::ranges::set_difference(offered, copies.id_columns, std::back_inserter(key));
    for (std::int32_t column = 0; column < std::ssize(data.level_counts()); ++column) {
      if (!std::ranges::binary_search(key, column)) left_out.push_back(column);
    }
    std::vector<Row> sample = sample_rows(data, hash_rows(team, data, left_out, Hashing::as_float32),
                                          [&](std::size_t row) { return copies.groups[row]; });
    sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
    if (!sample.empty() && count_distinct(sample) >= 0.999 * static_cast<double>(sample.size())) return key;
  }
  return {};
}

// Where every row was entered `entries` times, each run of so many identical rows stands for one original.
// The targets only tell the originals apart: those with equal cells get unrelated numbers.
template <class TargetOf>
std::vector<std::int64_t> number_originals(const Dataset& data, const std::vector<std::int64_t>& hashes,
                                           const TargetOf& target_of, std::int64_t entries) {
  using Numbered = std::array<std::uint64_t, 2>;  // what a row holds, and its number over all workers
  std::vector<Numbered> own;
  for (const Block& block : data.blocks()) {
    for (std::size_t at = 0; at < block.rows && !block.is_validation; ++at)
      own.push_back(
          {RandomKey(hashes[block.first + at])[target_of(block.first + at)].bits(), block.first_id + at});
  }
  std::vector<Numbered> all = data.communicator().gather(own);
  std::ranges::sort(all);
  std::vector<std::int64_t> originals(data.rows());
  auto next = own.begin();
  data.for_each_training_row([&](std::size_t row) {
    const auto place =
        std::ranges::lower_bound(all, *next) - std::ranges::lower_bound(all, Numbered{(*next)[0], 0});
    originals[row] = static_cast<std::int64_t>(RandomKey((*next++)[0])[place / entries].bits());
  });
  return originals;
}

}  // namespace

std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out) {
  return hash_rows(team, data, left_out, Hashing::as_float32);
}

std::optional<Copies> find_copies(Team& team, const Dataset& data, std::span<const double> targets,
                                  bool has_classes, const std::vector<Columns>& keys) {
  const auto target_of = [&](std::size_t row) {
    std::uint64_t hash = 0;
    for (std::size_t at = row; at < targets.size(); at += data.rows())
      hash += hash_cell(at / data.rows(), targets[at]);
    return hash;
  };
  for (const bool drops_ids : {false, true}) {
    Copies copies{{}, drops_ids ? find_id_columns(data) : Columns{}};
    if (drops_ids && copies.id_columns.empty()) break;
    copies.groups = hash_rows(team, data, copies.id_columns, Hashing::exact);
    const std::vector<Row> sample = sample_rows(data, copies.groups, target_of);
    const auto rows = static_cast<double>(sample.size());
    const double distinct = count_distinct(sample);
    if (rows - distinct < std::clamp(rows / 5, 4.0, 10.0)) continue;
    const Census census = take_census(sample, has_classes);
    const bool agree = census.discord < 0.002;
    if (census.entries > 1 && !agree && rows >= kFewestGroups * static_cast<double>(census.entries)) {
      copies.groups = number_originals(data, copies.groups, target_of, census.entries);
      return copies;
    }
    // Without a column, more agreement is asked for.
    if (distinct < kFewestGroups || !census.has_repeats || !(census.discord < (drops_ids ? 0.1 : 0.4)))
      continue;
    const std::vector<std::int64_t> rotated = hash_rows(team, data, copies.id_columns, Hashing::rotated);
    const bool has_few_values =
        distinct > 0.9 * count_distinct(sample_rows(data, rotated, [](std::size_t) { return 0; }));
    const bool expects_new_rows = census.novelty >= 0.2;
    if (has_few_values && (drops_ids || !expects_new_rows)) continue;
    const bool is_deliberate = expects_new_rows && (census.entries > 1 || census.is_oversampled);
    // Deliberate copies disagree only where rows are equal by chance, as a new one could be. It takes many
    // rows to show that this is rare.
    if (!is_deliberate || (agree && (distinct >= 100 || has_few_values)))
      copies.key = choose_key(team, data, copies, keys);
    // Where sampling or a replicated grid may explain the repeats, holding them out together could lose what
    // they tell. A memory makes up for that, and is needless only where new rows will be among a few old
    // ones.
    const bool may_be_natural =
        is_deliberate ? has_few_values && census.entries >= 5 : !expects_new_rows || census.discord >= 0.05;
    if (!may_be_natural || (!copies.key.empty() && (expects_new_rows || distinct >= rows / 30)))
      return copies;
  }
  return std::nullopt;
}

}  // namespace boscage

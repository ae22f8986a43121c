#include "model/feature.h"

#include <algorithm>

#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

// Interaction values take time in the square of this.
constexpr std::size_t kMaxFeatureColumns = 4096;

}  // namespace

const FeatureType& Feature::type() const {
  switch (kind) {
#define BOSCAGE_KIND(name) \
  case FeatureKind::name:  \
    return feature_types::name;
    BOSCAGE_FEATURE_KINDS(BOSCAGE_KIND)
#undef BOSCAGE_KIND
  }
  throw std::invalid_argument("a feature has an unknown kind");
}

bool Feature::is_split_by_sets() const { return !is_plain() && type().is_split_by_sets(*this); }

std::vector<std::int32_t> Feature::distinct_columns() const {
  std::vector<std::int32_t> distinct = columns;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  return distinct;
}

void Feature::validate(std::size_t table_columns) const {
  const auto exists = [&](std::int32_t column) { return static_cast<std::size_t>(column) < table_columns; };
  require(!columns.empty() && columns.size() <= kMaxFeatureColumns,
          "a feature's number of columns is out of range");
  require(std::ranges::all_of(columns, exists), "a feature reads a column that does not exist");
  type().validate(*this);
}

void Feature::read(const Table& table, std::size_t first, std::size_t count, double* out) const {
  type().read(*this, table, first, count, out);
}

std::vector<double> Feature::evaluate(std::span<const double> cells) const {
  Table table;
  table.rows = cells.size();
  table.columns = std::ranges::max(columns) + 1;
  table.dense.assign(table.columns, {reinterpret_cast<const char*>(cells.data()), sizeof(double)});
  std::vector<double> found(cells.size());
  read(table, 0, table.rows, found.data());
  return found;
}

}  // namespace boscage

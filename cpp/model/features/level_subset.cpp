// Some levels of a column that has too many to be split by sets all at once. The value is a level's place
// among the rising codes in `keys`, and all other levels share the place after the last.

#include "base/require.h"
#include "model/features/keyed.h"

namespace boscage {
namespace {

class LevelSubset : public KeyedType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1 && !feature.keys.empty() && feature.keys.front() >= 0 &&
                feature.keys.back() <= INT32_MAX && has_rising_keys(feature),
            "a subset of levels must list rising codes of one column");
  }

  void read_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                 std::int64_t* keys) const override {
    double cells[kMostRows];
    table.read(feature.columns[0], first, count, cells);
    std::transform(cells, cells + count, keys, category_code);
  }

  // For many rows, a table by code repays its making.
  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    constexpr std::size_t kMostCodes = 8192;
    const auto past = static_cast<std::uint32_t>(feature.keys.back() + 1);
    if (past >= std::min(kMostCodes, 16 * count)) return KeyedType::read(feature, table, first, count, out);
    std::uint16_t places[kMostCodes];
    std::fill_n(places, past + 1, feature.keys.size());
    for (std::size_t place = 0; place < feature.keys.size(); ++place) places[feature.keys[place]] = place;
    table.read(feature.columns[0], first, count, out);
    std::transform(out, out + count, out,
                   [&](double cell) { return places[std::min<std::uint32_t>(category_code(cell), past)]; });
  }

  std::span<const double> key_settings(const Feature&) const override { return {}; }

  double value_at(const Feature&, std::size_t place) const override { return static_cast<double>(place); }

  std::string name_pattern(const Feature&) const override { return "{}"; }

  bool is_split_by_sets(const Feature&) const override { return true; }

  std::size_t code_count(const Feature& feature, std::span<const std::int32_t>) const override {
    return feature.keys.size() + 1;
  }

  std::optional<Codes> known_codes(const Feature& feature, std::size_t) const override {
    return Codes(feature.keys.begin(), feature.keys.end());
  }

  void renumber(Feature& feature, std::size_t, const Codes& new_codes) const override {
    for (std::int64_t& code : feature.keys) code = new_codes[code];
  }
};

constexpr LevelSubset kLevelSubset;

}  // namespace

const FeatureType& feature_types::level_subset = kLevelSubset;

}  // namespace boscage

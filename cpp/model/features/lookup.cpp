// A number stored for each level of a column, or for pairs of levels of two. Any other gets `fallback`.

#include "base/require.h"
#include "model/features/keyed.h"
#include "model/features/pair_keys.h"

namespace boscage {
namespace {

// `values` is indexed by code.
class Lookup : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1, "a lookup must read one column");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    table.read(feature.columns[0], first, count, out);
    std::transform(out, out + count, out, [&](double cell) {
      const auto code = static_cast<std::size_t>(category_code(cell));
      return code < feature.values.size() ? feature.values[code] : feature.fallback;
    });
  }

  std::string name_pattern(const Feature&) const override { return "statistic({})"; }

  std::optional<Codes> known_codes(const Feature& feature, std::size_t) const override {
    Codes codes;
    for (std::int32_t code = 0; code < std::ssize(feature.values); ++code) {
      if (feature.values[code] != feature.fallback) codes.push_back(code);
    }
    return codes;
  }

  void renumber(Feature& feature, std::size_t, const Codes& new_codes) const override {
    std::vector<double> values;
    for (std::size_t code = 0; code < std::min(feature.values.size(), new_codes.size()); ++code) {
      if (new_codes[code] < 0 || feature.values[code] == feature.fallback) continue;
      values.resize(new_codes[code], feature.fallback);
      values.push_back(feature.values[code]);
    }
    feature.values = std::move(values);
  }
};

// `values` has the edges that bin the second column, if that is a number, and then one for each key.
class PairLookup : public KeyedType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 2, "a lookup of pairs must read two columns");
    require(feature.keys.size() <= feature.values.size() && has_rising_keys(feature),
            "a feature's keys must rise and match its values");
    require(std::ranges::all_of(
                feature.keys, [](std::int64_t key) { return code_in(key, 0) >= 0 && code_in(key, 1) >= 0; }),
            "a feature's key is not a pair of codes");
  }

  void read_keys(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
                 std::int64_t* keys) const override {
    const std::span<const double> edges = key_settings(feature);
    alignas(64) double cells[2][kMostRows];
    for (const int place : {0, 1}) table.read(feature.columns[place], first, count, cells[place]);
    BOSCAGE_KERNEL(make_pair_keys)(cells[0], cells[1], count, edges.data(), edges.size(), keys);
  }

  std::string name_pattern(const Feature&) const override { return "statistic({}, {})"; }

  std::optional<Codes> known_codes(const Feature& feature, std::size_t place) const override {
    Codes codes;
    for (const std::int64_t key : feature.keys) codes.push_back(code_in(key, place));
    return codes;
  }

  void renumber(Feature& feature, std::size_t place, const Codes& new_codes) const override {
    for (std::int64_t& key : feature.keys) {
      const std::int32_t code = new_codes[code_in(key, place)];
      key = place == 0 ? pair_key(code, code_in(key, 1)) : pair_key(code_in(key, 0), code);
    }
  }

 private:
  static std::int32_t code_in(std::int64_t key, std::size_t place) {
    return static_cast<std::int32_t>(place == 0 ? key >> 32 : key);
  }
};

constexpr Lookup kLookup;
constexpr PairLookup kPairLookup;

}  // namespace

const FeatureType& feature_types::lookup = kLookup;
const FeatureType& feature_types::pair_lookup = kPairLookup;

}  // namespace boscage

// Features of a row's bag of tokens. A table without bags gives them no value.
#include <cmath>

#include "base/contents.h"
#include "base/require.h"
#include "model/features/feature_type.h"

namespace boscage {
namespace {

template <class OfBag>
void read_bags(const Feature& feature, const Table& table, std::size_t first, std::size_t count, double* out,
               const OfBag& of_bag) {
  const Contents* const contents = table.contents_of(feature.columns[0]);
  if (contents == nullptr || contents->bags.of_row.empty()) {
    std::fill_n(out, count, std::nan(""));
    return;
  }
  const Bags& bags = contents->bags;
  for (std::size_t row = 0; row < count; ++row) {
    const std::int32_t bag = bags.of_row[first + row];
    out[row] = of_bag(bags[bag], bags.lengths[bag]);
  }
}

using Tokens = std::span<const std::int32_t>;

class TextLength : public FeatureType {
 public:
  void validate(const Feature& feature) const override {
    require(feature.columns.size() == 1, "a feature of tokens must read one column");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    read_bags(feature, table, first, count, out, [](Tokens, std::int32_t length) { return length; });
  }

  std::string name_pattern(const Feature&) const override { return "length({})"; }

  std::optional<Codes> known_codes(const Feature&, std::size_t) const override { return Codes{}; }
};

// The sum of `values`, which are indexed by token, over the root of the length. It is rounded to float32, so
// that the order of the sum does not show.
class TokenScore : public TextLength {
 public:
  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    const std::span weights(feature.values);
    read_bags(feature, table, first, count, out, [&](Tokens tokens, std::int32_t length) {
      double sum = 0;
      for (const std::size_t token : tokens) sum += token < weights.size() ? weights[token] : 0;
      return static_cast<float>(sum / std::sqrt(std::max(length, 1)));
    });
  }

  std::string name_pattern(const Feature&) const override { return "score({})"; }

  Codes tokens(const Feature& feature) const override {
    Codes used;
    for (std::int32_t token = 0; token < std::ssize(feature.values); ++token) {
      if (feature.values[token] != 0) used.push_back(token);
    }
    return used;
  }

  void keep_tokens(Feature& feature, const Codes& kept) const override {
    std::vector<double> values;
    for (const std::size_t token : kept) {
      if (token < feature.values.size()) values.push_back(feature.values[token]);
    }
    feature.values = std::move(values);
  }
};

// 1 if the bag has the token `keys[0]`, and otherwise 0.
class HasToken : public TextLength {
 public:
  void validate(const Feature& feature) const override {
    TextLength::validate(feature);
    require(feature.keys.size() == 1 && feature.keys[0] >= 0 && feature.keys[0] <= INT32_MAX,
            "a feature must name one token");
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    const auto wanted = static_cast<std::int32_t>(feature.keys[0]);
    read_bags(feature, table, first, count, out, [wanted](Tokens tokens, std::int32_t) {
      std::int32_t found = 0;  // Without an early exit, the compiler vectorises the loop.
      for (const std::int32_t token : tokens) found += token == wanted ? 1 : 0;
      return found;
    });
  }

  std::string name_pattern(const Feature&) const override { return "has({}, {token})"; }

  Codes tokens(const Feature& feature) const override { return {static_cast<std::int32_t>(feature.keys[0])}; }

  void keep_tokens(Feature& feature, const Codes& kept) const override {
    feature.keys[0] = std::ranges::lower_bound(kept, feature.keys[0]) - kept.begin();
  }
};

constexpr TextLength kTextLength;
constexpr TokenScore kTokenScore;
constexpr HasToken kHasToken;

}  // namespace

const FeatureType& feature_types::text_length = kTextLength;
const FeatureType& feature_types::token_score = kTokenScore;
const FeatureType& feature_types::has_token = kHasToken;

}  // namespace boscage

// The registry of the kinds of feature. Files store a kind's place in the list, so a new one goes last.
#pragma once

#include <cstdint>

// clang-format off
#define BOSCAGE_FEATURE_KINDS(KIND) \
  KIND(numeric)                     \
  KIND(category)                    \
  KIND(lookup)                      \
  KIND(pair_lookup)                 \
  KIND(sum)                         \
  KIND(difference)                  \
  KIND(product)                     \
  KIND(ratio)                       \
  KIND(token_score)                 \
  KIND(has_token)                   \
  KIND(text_length)                 \
  KIND(projection)                  \
  KIND(coordinate)                  \
  KIND(level_subset)                \
  KIND(weighted_sum)                \
  KIND(row_lookup)                  \
  KIND(calendar)
// clang-format on

namespace boscage {

enum class FeatureKind : std::uint8_t {
#define BOSCAGE_KIND(name) name,
  BOSCAGE_FEATURE_KINDS(BOSCAGE_KIND)
#undef BOSCAGE_KIND
};

}  // namespace boscage

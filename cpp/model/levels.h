// Which levels of a categorical column a forest needs, and the same forest over other codes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "model/forest.h"

namespace boscage {

using Codes = std::vector<std::int32_t>;

// For each column that the forest reads, the rising codes that it can tell from an unseen level. Nothing
// stands for all of them, and such a column cannot be renumbered.
std::map<std::int32_t, std::optional<Codes>> known_codes(const Forest& forest);

// `new_codes` gives, for some columns, each level's new code in the same order, or -1 to make it unseen.
// Predictions stay the same as long as no known code is dropped.
Forest renumber_levels(const Forest& forest, const std::map<std::int32_t, Codes>& new_codes);

// Whether `part` is `whole`, or what became of it when some levels were dropped and later put back.
bool is_remainder_of(const Feature& part, const Feature& whole);

}  // namespace boscage

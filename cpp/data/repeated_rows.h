// Finds rows that are copies of each other, which must not be on both sides of a hold-out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"

namespace boscage {

// A number for each training row that depends on its cells alone. `left_out` columns are rising.
std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out);

struct Copies {
  // Equal for rows with equal cells, whatever their targets.
  std::vector<std::int64_t> groups;
  // Columns such as a row number, in which even copies differ.
  std::vector<std::int32_t> id_columns;
};

// Rows repeat for two reasons. A product has one price, so its sales repeat, each with a target of its own:
// new rows will repeat them too, and random folds are honest. Or rows were copied with their targets, and
// random folds would reward a model for learning them by heart. Only the second kind is returned.
// `targets` are whole columns. With `has_classes`, copies within a single class are enough.
std::optional<Copies> find_copies(Team& team, const Dataset& data, std::span<const double> targets,
                                  bool has_classes);

}  // namespace boscage

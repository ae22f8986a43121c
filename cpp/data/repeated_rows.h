// Finds rows that are copies of each other, which must not be on both sides of a hold-out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"

namespace boscage {

// A number for each training row that depends on its cells alone, as float32. `left_out` columns are rising.
std::vector<std::int64_t> hash_rows(Team& team, const Dataset& data, std::span<const std::int32_t> left_out);

using Columns = std::vector<std::int32_t>;  // rising

struct Copies {
  // Equal for rows with equal cells, whatever their targets. If every row was entered several times, equal
  // only for the entries of one original.
  std::vector<std::int64_t> groups;
  // Columns such as a row number, in which even copies differ.
  Columns id_columns;
  // The columns by which a model may remember rows. There are none if it would mistake new rows for them.
  Columns key{};
};

// Rows repeat for two reasons. A product has one price, so its sales repeat, each with a target of its own:
// new rows will repeat them too, and random folds are honest. Or rows were copied with their targets, and
// random folds would reward a model for learning them by heart. Only the second kind is returned.
// `targets` are whole columns. With `has_classes`, copies within a single class are enough.
// `keys` are the sets of columns that the model could remember rows by, the best first. With a memory it
// serves both kinds, so doubtful repeats are then taken for copies.
std::optional<Copies> find_copies(Team& team, const Dataset& data, std::span<const double> targets,
                                  bool has_classes, const std::vector<Columns>& keys);

}  // namespace boscage

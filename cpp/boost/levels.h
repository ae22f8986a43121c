// Which level each row has, of a categorical column or of a pair of columns.
#pragma once

#include <cstdint>
#include <vector>

#include "boost/cross_fit.h"
#include "model/feature.h"

namespace boscage {

struct Levels {
  // A lookup of any kind with its keys, to which a value for each level can be appended.
  Feature table;
  std::size_t count = 0;
  // `count` stands for a level that the table does not have.
  std::vector<std::uint32_t> of_row{};
};

// Each row's key under a feature of a KeyedType.
std::vector<std::int64_t> read_keys(const Dataset& data, const Feature& keyed);

// `shell` is a lookup without its table. A pair has the levels that some row of an inner fold has.
Levels find_levels(const Dataset& data, const InnerFolds& folds, const Feature& shell);

// Each level's rows in the inner folds of all workers, and last those of no level.
std::vector<std::int64_t> count_rows(const Dataset& data, const InnerFolds& folds, const Levels& levels);

}  // namespace boscage

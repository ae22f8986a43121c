// Exact SHAP values of a forest's raw scores against background rows, by user column.
#pragma once

#include <cstddef>
#include <functional>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

// A feature is worked out anew for each mix of a row's columns and a background row's. Past this many
// columns the mixes are too many, so the feature is a player of its own, whose columns get equal shares.
constexpr std::size_t kMaxMixedColumns = 6;

// Adds to rows x columns x outputs numbers. A row's values have the same bits in any batch and on any number
// of threads. `poll` is called now and then on the calling thread, and may throw to abandon the work.
void add_interventional_values(const Forest& forest, const Table& table, const Table& background, int threads,
                               double* out, const std::function<void()>& poll);

}  // namespace boscage

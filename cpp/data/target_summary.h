// Weighted summaries of a target that are the same for any order of rows and any number of workers.
#pragma once

#include <cstdint>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"

namespace boscage {

struct TargetSummary {
  double lowest;
  double highest;
  double mean;
};

// `is_held_out` marks rows to leave out of the mean, and may be null.
TargetSummary summarise_target(Team& team, const Dataset& data, const double* values,
                               const std::uint8_t* is_held_out = nullptr);

// Each class's share of the weight.
std::vector<double> class_shares(Team& team, const Dataset& data, const double* codes, std::size_t classes,
                                 const std::uint8_t* is_held_out = nullptr);

}  // namespace boscage

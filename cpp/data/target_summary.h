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

// The mean is over the rows whose role is to train.
TargetSummary summarise_target(Team& team, const Dataset& data, const double* values,
                               const std::uint8_t* roles = nullptr);

// Each class's share of the weight.
std::vector<double> class_shares(Team& team, const Dataset& data, const double* codes, std::size_t classes,
                                 const std::uint8_t* roles = nullptr);

}  // namespace boscage

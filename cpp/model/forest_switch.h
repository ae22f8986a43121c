// One forest out of two, of which a row's time picks one.
#pragma once

#include <cstdint>
#include <vector>

#include "model/forest.h"

namespace boscage {

// Past `start`, each output rises by its slope for each unit of `column`, up to `start + reach`.
struct Ramp {
  std::int32_t column = 0;
  double start = 0;
  double reach = 0;
  std::vector<double> slopes{};  // empty for no rise
};

// Scores a row by `later` and the ramp if it lies past the ramp's start, and otherwise by `usual`. Each tree
// goes behind a first split on that, so nothing that reads a model needs to know. No training row is later,
// so that side has no cover, and a usual row keeps its SHAP values.
Forest switch_forests(const Forest& usual, const Forest& later, const Ramp& ramp);

}  // namespace boscage

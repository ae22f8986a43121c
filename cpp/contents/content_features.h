// The features that stand for a column of texts, tags or vectors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/gradient.h"
#include "contents/ridge.h"
#include "data/training_feature.h"

namespace boscage {

// What scores are fitted to.
struct ContentTargets {
  const Dataset& data;
  // Each row's fold, or kRidgeFolds for one that does not train.
  std::span<const std::uint8_t> folds;
  // For each score, every row's derivatives of the loss.
  std::vector<std::span<const Gradient>> responses;
};

// None where the tokens tell nothing about a text that training has not seen, as with IDs.
std::vector<TrainingFeature> token_features(Team& team, const ContentTargets& targets, std::int32_t column);

std::vector<TrainingFeature> vector_features(Team& team, const ContentTargets& targets, std::int32_t column);

bool has_contents(const Dataset& data);

// Of all the columns that have contents.
std::vector<TrainingFeature> content_features(Team& team, const ContentTargets& targets);

}  // namespace boscage

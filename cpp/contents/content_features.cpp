#include "contents/content_features.h"

#include <iterator>

#include "base/contents.h"

namespace boscage {

bool has_contents(const Dataset& data) { return !data.blocks()[0].table->contents.empty(); }

std::vector<TrainingFeature> content_features(Team& team, const ContentTargets& targets) {
  const Table& table = *targets.data.blocks()[0].table;
  std::vector<TrainingFeature> features;
  for (std::int32_t column = 0; column < std::ssize(table.contents); ++column) {
    if (table.contents[column] == nullptr) continue;
    const auto make = table.contents[column]->vectors.width > 0 ? vector_features : token_features;
    std::ranges::move(make(team, targets, column), std::back_inserter(features));
  }
  return features;
}

}  // namespace boscage

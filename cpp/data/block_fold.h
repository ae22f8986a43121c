#pragma once

#include <algorithm>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"

namespace boscage {

// Summarises the training rows of all workers. visit(row, items) updates a block's own copy of `identity`,
// and `fold` combines two copies of an item.
template <class T, class Visit, class Fold>
std::vector<T> fold_rows(Team& team, const Dataset& data, const std::vector<T>& identity, const Visit& visit,
                         const Fold& fold) {
  std::vector<std::vector<T>> by_block(data.blocks().size());
  team.for_each(by_block.size(), [&](std::size_t index, int) {
    const Block& block = data.blocks()[index];
    std::vector<T> items = identity;
    if (!block.is_validation) {
      for (std::size_t row = block.first; row < block.first + block.rows; ++row) visit(row, items.data());
    }
    by_block[index] = std::move(items);
  });
  std::vector<T> all = identity;
  for (const std::vector<T>& items : by_block) std::ranges::transform(all, items, all.begin(), fold);
  data.communicator().merge(all, fold);
  return all;
}

}  // namespace boscage

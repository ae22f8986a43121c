// What boosting needs from whatever holds the rows, be it a processor or a device.
#pragma once

#include <cstdint>
#include <span>

#include "engine/block_groups.h"
#include "engine/row_source.h"
#include "tree/split_engine.h"

namespace boscage {

// Each tree takes one `set_source`, the grower's calls, and then `label_group` for any groups.
class Engine : public SplitEngine {
 public:
  // Names what the next tree is fitted to. The arrays must last until its rows are labelled.
  virtual void set_source(const RowSource& source) = 0;

  // Those of the last tree.
  virtual const BlockGroups& groups() const = 0;

  // Writes the leaf of each row of a group, out-of-bag rows included. Many threads may call it at once.
  virtual void label_group(std::size_t group, std::span<const std::uint32_t> leaf_of_node,
                           std::uint32_t* leaf_of) const = 0;
};

}  // namespace boscage

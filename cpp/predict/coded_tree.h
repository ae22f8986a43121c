// One tree in the form that predict/kernels.h describes.
#pragma once

#include <cstdint>
#include <vector>

#include "predict/conditions.h"
#include "predict/kernels.h"

namespace boscage {

struct CodedTree {
  const Tree* source;
  PackedTree packed{};                      // without its places in a pack's arrays
  std::vector<std::uint32_t> conditions{};  // as numbers in the list
  std::vector<CrownSplit> cuts{};
  std::vector<std::uint16_t> twig_numbers{};
  std::vector<std::int32_t> leaves{};  // for each code, its place among the source's leaf values

  // Rough processor cycles that finding a block's codes takes.
  std::size_t cost() const;
};

// Adds the tree's conditions to the list.
CodedTree code_tree(const Tree& tree, ConditionList& list);

}  // namespace boscage

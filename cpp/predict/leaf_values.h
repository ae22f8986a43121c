// The leaves of a pack's trees, as doubles.
#pragma once

#include <span>
#include <vector>

#include "base/buffer.h"
#include "predict/coded_tree.h"

namespace boscage {

class LeafValues {
 public:
  LeafValues() = default;

  // Puts the trees in the order in which they are added, and tells each where its values are.
  explicit LeafValues(std::span<CodedTree> trees);

  // The block's trees are those that this was made from.
  void add(TreeBlock block) const;

 private:
  void group(std::span<const CodedTree> trees);

  std::vector<TreeGroup> groups_;
  Buffer<double> values_;
};

}  // namespace boscage

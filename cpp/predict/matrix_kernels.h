// The kernel of MatrixWalker.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "base/isa.h"

namespace boscage {

// A row goes to step `next` if its cell is at most `threshold`, and otherwise to that step's sibling, as NaN
// always does. So a split that sends NaN left is mirrored: it negates the cell. A leaf has the threshold NaN,
// and so leads to itself.
template <class T>
struct MatrixStep {
  using Number = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Number kMirrored = Number{1} << (8 * sizeof(T) - 1);  // a cell's sign bit

  T threshold;
  Number next;  // with kMirrored added in a mirrored split
};

// Rows are walked in multiples of this.
constexpr std::size_t kWalkLanes = 4;

template <class T>
struct MatrixWalk {
  const MatrixStep<T>* steps;
  const std::uint32_t* columns;  // by step
  const char* first_row;
  std::ptrdiff_t stride, rows;
  typename MatrixStep<T>::Number* leaves;  // the result: each row's last step
};

template <Isa>
void walk_floats(const MatrixWalk<float>& walk, std::uint32_t root, int height);
template <Isa>
void walk_doubles(const MatrixWalk<double>& walk, std::uint32_t root, int height);

}  // namespace boscage

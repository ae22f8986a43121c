// The passes over rows that a round makes outside the engine. Sums use eight lanes on every instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"
#include "engine/row_source.h"

namespace boscage {

// A run of rows' weights and hold-out marks. Either may be null.
struct RowWeights {
  const double* weights;
  const std::uint8_t* is_held_out;
};

struct LossSums {
  double training;
  double held_out;
};

template <Isa>
LossSums sum_losses(const float* losses, std::size_t count, RowWeights rows);

// Over the rows that are not held out.
template <Isa>
GradientMass sum_mass(const Gradient* gradients, std::size_t count, RowWeights rows);

// Marks the rows that are held out, and each other row with probability 1 - keep. Draws follow `first_id`.
template <Isa>
void draw_passengers(std::uint64_t key, std::uint32_t first_id, double keep, const std::uint8_t* is_held_out,
                     std::size_t count, std::uint8_t* is_passenger);

// Adds one output's gradients, scaled by `direction`, to `sketch`, or starts it afresh.
template <Isa>
void add_to_sketch(const Gradient* gradients, std::size_t count, float direction, bool is_first,
                   Gradient* sketch);

// Adds the cell of row `first + i` to sums[leaf_of[i]].
template <Isa>
void sum_by_leaf(const std::uint32_t* leaf_of, std::size_t first, std::size_t count, const RowSource& source,
                 Cell* sums);

}  // namespace boscage

// The passes over rows that a round makes outside the engine. Sums use eight lanes on every instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.h"
#include "engine/row_source.h"

namespace boscage {

// A run of rows' weights and roles. Either may be null.
struct RowWeights {
  const double* weights;
  const std::uint8_t* roles;
};

// Adds the weighted losses of the rows that train to sums[0], and of those held out to sums[1].
template <Isa>
void sum_losses(const float* losses, std::size_t count, RowWeights rows, double* sums);

// Over the rows that train.
template <Isa>
GradientMass sum_mass(const Gradient* gradients, std::size_t count, RowWeights rows);

// A row's chance of being sampled is base + by_gradient |g| + by_hessian h, up to 1.
struct Draw {
  std::uint64_t key;
  std::uint32_t first_id;
  float base;
  float by_gradient;
  float by_hessian;
};

// Marks the rows that are not sampled or do not train. Unless `scaled` is null, it gets the gradients
// divided by their chances.
template <Isa>
void draw_out_of_bag(const Draw& draw, const Gradient* gradients, const std::uint8_t* roles,
                     std::size_t count, std::uint8_t* is_out_of_bag, Gradient* scaled);

// Adds one output's gradients, scaled by `direction`, to `sketch`, or starts it afresh.
template <Isa>
void add_to_sketch(const Gradient* gradients, std::size_t count, float direction, bool is_first,
                   Gradient* sketch);

// `count` rows from `first`. The arrays are by row of the data set, and the second may be null.
struct LabelledRows {
  const std::uint32_t* leaf_of;
  const std::uint8_t* is_out_of_bag;
  std::size_t first;
  std::size_t count;
};

// Adds each row's gradient to the sum of its leaf.
template <Isa>
void add_by_leaf(const LabelledRows& rows, const RowSource& source, GradientSum* sums);

// Adds values[leaf_of[i] * stride] to scores[i].
template <Isa>
void add_leaf_values(const std::uint32_t* leaf_of, std::size_t count, const double* values,
                     std::size_t stride, double* scores);

}  // namespace boscage

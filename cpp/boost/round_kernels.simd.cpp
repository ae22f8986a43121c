#include "boost/round_kernels.h"

#include "data/role.h"
#include "engine/cell_maker.h"

namespace boscage {
namespace {

// Calls add(weight of a row, role of a row), with constants for whichever array is absent.
template <class Add>
[[gnu::flatten]] void with_weights(RowWeights rows, const Add& add) {
  const auto one = [](std::size_t) { return 1.0; };
  const auto trains = [](std::size_t) { return 0; };
  const auto weight = [&](std::size_t row) { return rows.weights[row]; };
  const auto role = [&](std::size_t row) { return static_cast<int>(rows.roles[row]); };
  if (rows.weights == nullptr) {
    rows.roles == nullptr ? add(one, trains) : add(one, role);
  } else {
    rows.roles == nullptr ? add(weight, trains) : add(weight, role);
  }
}

// By bits, so that the loop has no branch and another role's infinite loss does not leak in.
double if_role(int role, Role wanted, float value) {
  return __builtin_bit_cast(float, __builtin_bit_cast(int, value) & -static_cast<int>(role == wanted));
}

// MurmurHash3's finaliser, keyed before and between its rounds.
float uniform(std::uint64_t key, std::uint32_t id) {
  std::uint32_t x = static_cast<std::uint32_t>(key) + id;
  x = (x ^ x >> 16) * 0x85ebca6bU;
  x = (x ^ x >> 13 ^ static_cast<std::uint32_t>(key >> 32)) * 0xc2b2ae35U;
  return static_cast<float>(static_cast<std::int32_t>(x >> 8)) * 0x1p-24F;
}

// Term i goes to lane i mod 8, whatever the width of a vector.
template <class Term>
double sum_in_lanes(std::size_t count, const Term& term) {
  constexpr std::size_t kCount = 8;
  constexpr std::size_t kChunk = 256;
  Doubles lanes[kCount / kLanes<double>]{};
  for (std::size_t first = 0; first < count; first += kChunk) {
    const std::size_t size = lesser(kChunk, count - first);
    alignas(64) double terms[kChunk + kCount];
    for (std::size_t at = 0; at < size; ++at) terms[at] = term(first + at);
    for (std::size_t at = 0; at < kCount; ++at) terms[size + at] = 0;
    for (std::size_t at = 0; at < size; at += kCount) {
      for (std::size_t part = 0; part < kCount / kLanes<double>; ++part)
        lanes[part] += load<Doubles>(terms + at + part * kLanes<double>);
    }
  }
  double sum = 0;
  for (std::size_t lane = 0; lane < kCount; ++lane)
    sum += lanes[lane / kLanes<double>][lane % kLanes<double>];
  return sum;
}

}  // namespace

template <Isa>
void sum_losses(const float* losses, std::size_t count, RowWeights rows, double* sums) {
  with_weights(rows, [&](const auto& weight, const auto& role) {
    sums[0] += sum_in_lanes(
        count, [&](std::size_t row) { return if_role(role(row), kTrains, losses[row]) * weight(row); });
    if (rows.roles == nullptr) return;
    sums[1] += sum_in_lanes(
        count, [&](std::size_t row) { return if_role(role(row), kHeldOut, losses[row]) * weight(row); });
  });
}
BOSCAGE_EMIT_KERNEL(sum_losses);

template <Isa>
GradientMass sum_mass(const Gradient* gradients, std::size_t count, RowWeights rows) {
  GradientMass mass;
  with_weights(rows, [&](const auto& weight, const auto& role) {
    const auto weigh = [&](std::size_t row, float value) {
      return if_role(role(row), kTrains, value) * weight(row);
    };
    mass = {sum_in_lanes(count,
                         [&](std::size_t row) { return weigh(row, __builtin_fabsf(gradients[row].first)); }),
            sum_in_lanes(count, [&](std::size_t row) { return weigh(row, gradients[row].second); })};
  });
  return mass;
}
BOSCAGE_EMIT_KERNEL(sum_mass);

template <Isa>
void draw_passengers(const Draw& shared, const Gradient* gradients, const std::uint8_t* roles,
                     std::size_t count, std::uint8_t* __restrict is_passenger, Gradient* __restrict scaled) {
  const Draw draw = shared;
  if (scaled == nullptr) {
    for (std::size_t row = 0; row < count; ++row)
      is_passenger[row] = uniform(draw.key, draw.first_id + row) >= draw.base ? 1 : 0;
  } else {
    for (std::size_t row = 0; row < count; ++row) {
      const auto [first, second] = gradients[row];
      const float sum = draw.base + draw.by_gradient * __builtin_fabsf(first) + draw.by_hessian * second;
      const auto chance =
          __builtin_bit_cast(float, lesser(__builtin_bit_cast(int, sum), __builtin_bit_cast(int, 1.0F)));
      is_passenger[row] = uniform(draw.key, draw.first_id + row) >= chance ? 1 : 0;
      const float factor = 1 / chance;
      scaled[row] = {first * factor, second * factor};
    }
  }
  if (roles == nullptr) return;
  for (std::size_t row = 0; row < count; ++row)
    is_passenger[row] = (is_passenger[row] | roles[row]) != 0 ? kUnused : kTrains;
}
BOSCAGE_EMIT_KERNEL(draw_passengers);

template <Isa>
void add_to_sketch(const Gradient* gradients, std::size_t count, float direction, bool is_first,
                   Gradient* sketch) {
  Floats factors;
  for (int lane = 0; lane < kLanes<float>; ++lane)
    factors[lane] = lane % 2 == 0 ? direction : direction * direction;
  for_each_vector<kLanes<Gradient>>(count, [&](std::size_t at, auto lanes) {
    const std::size_t bytes = lanes * sizeof(Gradient);
    const Floats term = load<Floats>(gradients + at, bytes) * factors;
    store(sketch + at, is_first ? term : term + load<Floats>(sketch + at, bytes), bytes);
  });
}
BOSCAGE_EMIT_KERNEL(add_to_sketch);

template <Isa>
void sum_by_leaf(const std::uint32_t* leaf_of, std::size_t first, std::size_t count, const RowSource& source,
                 Cell* sums) {
  const CellMaker cell_of(source);
#pragma GCC unroll 2
  for (std::size_t at = 0; at < count; ++at) {
    Cell* const sum = sums + leaf_of[at];
    store(sum, load<CellVector>(sum) + cell_of(first + at));
  }
}
BOSCAGE_EMIT_KERNEL(sum_by_leaf);

template <Isa>
void add_leaf_values(const std::uint32_t* leaf_of, std::size_t count, const double* values,
                     std::size_t stride, double* scores) {
  using Two = Vector<double, 2>;
  std::size_t at = 0;
#pragma GCC unroll 2
  for (; at + 2 <= count; at += 2) {
    store(scores + at,
          load<Two>(scores + at) + Two{values[leaf_of[at] * stride], values[leaf_of[at + 1] * stride]});
  }
  if (at < count) scores[at] += values[leaf_of[at] * stride];
}
BOSCAGE_EMIT_KERNEL(add_leaf_values);

}  // namespace boscage

#include "boost/round_kernels.h"

#include "engine/cell_maker.h"

namespace boscage {
namespace {

// Calls add(weight of a row, 1 if a row is held out), with constants for whichever array is absent.
template <class Add>
[[gnu::flatten]] void with_weights(RowWeights rows, const Add& add) {
  const auto one = [](std::size_t) { return 1.0; };
  const auto zero = [](std::size_t) { return 0.0; };
  const auto weight = [&](std::size_t row) { return rows.weights[row]; };
  const auto mark = [&](std::size_t row) {
    return static_cast<double>(static_cast<int>(rows.is_held_out[row]));
  };
  if (rows.weights == nullptr) {
    rows.is_held_out == nullptr ? add(one, zero) : add(one, mark);
  } else {
    rows.is_held_out == nullptr ? add(weight, zero) : add(weight, mark);
  }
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
LossSums sum_losses(const float* losses, std::size_t count, RowWeights rows) {
  LossSums sums{};
  with_weights(rows, [&](const auto& weight, const auto& held) {
    sums.training =
        sum_in_lanes(count, [&](std::size_t row) { return losses[row] * weight(row) * (1 - held(row)); });
    if (rows.is_held_out == nullptr) return;
    sums.held_out =
        sum_in_lanes(count, [&](std::size_t row) { return losses[row] * weight(row) * held(row); });
  });
  return sums;
}
BOSCAGE_EMIT_KERNEL(sum_losses);

template <Isa>
GradientMass sum_mass(const Gradient* gradients, std::size_t count, RowWeights rows) {
  GradientMass mass;
  with_weights(rows, [&](const auto& weight, const auto& held) {
    const auto share = [&](std::size_t row) { return weight(row) * (1 - held(row)); };
    mass = {sum_in_lanes(count,
                         [&](std::size_t row) { return __builtin_fabsf(gradients[row].first) * share(row); }),
            sum_in_lanes(count, [&](std::size_t row) { return gradients[row].second * share(row); })};
  });
  return mass;
}
BOSCAGE_EMIT_KERNEL(sum_mass);

template <Isa>
void draw_passengers(std::uint64_t key, std::uint32_t first_id, double keep, const std::uint8_t* is_held_out,
                     std::size_t count, std::uint8_t* __restrict is_passenger) {
  const auto limit = static_cast<std::int32_t>(keep * INT32_MAX);
  const auto offset = static_cast<std::uint32_t>(key) + first_id;
  const auto mask = static_cast<std::uint32_t>(key >> 32);
  for (std::uint32_t row = 0; row < count; ++row) {
    // MurmurHash3's finaliser, keyed before and between its rounds.
    std::uint32_t x = offset + row;
    x = (x ^ x >> 16) * 0x85ebca6bU;
    x = (x ^ x >> 13 ^ mask) * 0xc2b2ae35U;
    is_passenger[row] = static_cast<std::int32_t>((x ^ x >> 16) >> 1) > limit ? 1 : 0;
  }
  if (is_held_out == nullptr) return;
  for (std::size_t row = 0; row < count; ++row) is_passenger[row] |= is_held_out[row];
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

}  // namespace boscage

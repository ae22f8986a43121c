#include "boost/round_kernels.h"

#include "base/simd_lanes.h"
#include "data/role.h"
#include "engine/row_quantizer.h"
#include "loss/gradient_vectors.h"

namespace boscage {
namespace {

// Row i adds to sum i mod 8, whatever the width of a vector.
constexpr std::size_t kSums = 8;
constexpr std::size_t kWidth = kLanes<double>;
constexpr std::size_t kParts = kSums / kWidth;

// One vector's worth of a group of up to eight rows. Rows past the end read as zero.
struct GroupPart {
  std::size_t index;
  std::size_t first;
  std::size_t rows;
  std::uint64_t roles;  // the group's

  template <class V, class T>
  V read(const T* items) const {
    return load<V>(items + first, rows * sizeof(T));
  }

  // A mask, so that there is no branch and another role's infinite loss does not leak in.
  Longs has(Role role) const {
    Vector<std::uint64_t> bytes;
    for (std::size_t lane = 0; lane < kWidth; ++lane) bytes[lane] = 255ULL << 8 * (index * kWidth + lane);
    return (roles & bytes) == (role * std::uint64_t{0x0101010101010101} & bytes);
  }
};

template <class Add>
[[gnu::flatten]] void for_each_part(std::size_t count, const std::uint8_t* roles, const Add& add) {
  for_each_vector<kSums>(count, [&](std::size_t first, auto rows) {
    const std::uint64_t group = roles != nullptr ? load<std::uint64_t>(roles + first, rows) : 0;
#pragma GCC unroll 4
    for (std::size_t part = 0; part < kParts; ++part) {
      const std::size_t skipped = lesser<std::size_t>(part * kWidth, rows);
      add(GroupPart{part, first + skipped, lesser(kWidth, rows - skipped), group});
    }
  });
}

// Adds up every `step`th lane from `first`, in order.
double add_lanes(const Doubles* vectors, std::size_t first, std::size_t step) {
  double sum = 0;
#pragma GCC unroll 8
  for (std::size_t at = 0; at < kSums; ++at)
    sum += vectors[(first + at * step) / kWidth][(first + at * step) % kWidth];
  return sum;
}

using HalfFloats = Vector<float, kWidth>;

template <std::size_t Half>
Doubles half_to_doubles(Floats values) {
#if BOSCAGE_VECTOR_BYTES == 32
  return to_doubles(Half == 0 ? _mm256_castps256_ps128(values) : _mm256_extractf128_ps(values, 1));
#else
  return [&]<std::size_t... Lane>(std::index_sequence<Lane...>) {
    return to_doubles(__builtin_shufflevector(values, values, (Half * kWidth + Lane)...));
  }(std::make_index_sequence<kWidth>{});
#endif
}

template <std::size_t Half>
constexpr int doubled_lane(std::size_t lane) {
  return static_cast<int>((Half * kWidth + lane) / 2);
}

// Parting the fields of two vectors of gradients within each 16 bytes is cheap, but shuffles the rows.
constexpr std::size_t row_in_lane(std::size_t lane) {
  return lane / 4 * 2 + lane % 2 + lane % 4 / 2 * kWidth;
}
constexpr int lane_of_row(std::size_t row) {
  return static_cast<int>(row % kWidth / 2 * 4 + row % 2 + row / kWidth * 2);
}

template <int Field>
constexpr int field_lane(std::size_t lane) {
  return static_cast<int>(2 * row_in_lane(lane) + Field);
}

template <std::size_t Half>
constexpr int paired_lane(std::size_t lane) {
  return lane_of_row(Half * kWidth + lane / 2);
}

using Ids = Vector<std::uint32_t>;

// MurmurHash3's finaliser, keyed before and between its rounds.
Floats uniform(std::uint64_t key, Ids ids) {
  Ids x = static_cast<std::uint32_t>(key) + ids;
  x = (x ^ x >> 16) * 0x85ebca6bU;
  x = (x ^ x >> 13 ^ static_cast<std::uint32_t>(key >> 32)) * 0xc2b2ae35U;
  return __builtin_convertvector((Ints)(x >> 8), Floats) * 0x1p-24F;
}

// The chances of a vector of rows, in the order of `row_in_lane`. Writes their gradients divided by these.
Floats scale_by_chances(const Draw& draw, const Gradient* gradients, std::size_t rows, Gradient* scaled) {
  const std::size_t low_rows = lesser(rows, kWidth);
  const auto low = load<Floats>(gradients, low_rows * sizeof(Gradient));
  const auto high = load<Floats>(gradients + low_rows, (rows - low_rows) * sizeof(Gradient));
  const Floats sums = draw.base + draw.by_gradient * magnitude(shuffle<field_lane<0>>(low, high)) +
                      draw.by_hessian * shuffle<field_lane<1>>(low, high);
  const auto chances = (Floats)lesser((Ints)sums, (Ints)broadcast<Floats>(1.0F));
  const Floats factors = 1 / chances;
  store(scaled, low * shuffle<paired_lane<0>>(factors, factors), low_rows * sizeof(Gradient));
  store(scaled + low_rows, high * shuffle<paired_lane<1>>(factors, factors),
        (rows - low_rows) * sizeof(Gradient));
  return chances;
}

}  // namespace

template <Isa>
void sum_losses(const float* losses, std::size_t count, RowWeights rows, double* sums) {
  Doubles training[kParts]{};
  Doubles held_out[kParts]{};
  for_each_part(count, rows.roles, [&](const GroupPart& part) {
    Doubles terms = to_doubles(part.read<HalfFloats>(losses));
    if (rows.weights != nullptr) terms *= part.read<Doubles>(rows.weights);
    training[part.index] += (Doubles)((Longs)terms & part.has(kTrains));
    held_out[part.index] += (Doubles)((Longs)terms & part.has(kHeldOut));
  });
  sums[0] += add_lanes(training, 0, 1);
  sums[1] += add_lanes(held_out, 0, 1);
}
BOSCAGE_EMIT_KERNEL(sum_losses);

template <Isa>
GradientMass sum_mass(const Gradient* gradients, std::size_t count, RowWeights rows) {
  constexpr std::int64_t kFirstSign = std::int64_t{1} << 31;
  Doubles sums[2 * kParts]{};
  for_each_part(count, rows.roles, [&](const GroupPart& part) {
    const auto sizes = (Floats)(part.read<Longs>(gradients) & ~kFirstSign & part.has(kTrains));
    Doubles low = half_to_doubles<0>(sizes);
    Doubles high = half_to_doubles<1>(sizes);
    if (rows.weights != nullptr) {
      const auto weights = part.read<Doubles>(rows.weights);
      low *= shuffle<doubled_lane<0>>(weights, weights);
      high *= shuffle<doubled_lane<1>>(weights, weights);
    }
    sums[2 * part.index] += low;
    sums[2 * part.index + 1] += high;
  });
  return {add_lanes(sums, 0, 2), add_lanes(sums, 1, 2)};
}
BOSCAGE_EMIT_KERNEL(sum_mass);

template <Isa>
void draw_out_of_bag(const Draw& shared, const Gradient* gradients, const std::uint8_t* roles,
                     std::size_t count, std::uint8_t* is_out_of_bag, Gradient* scaled) {
  const Draw draw = shared;
  Ids ids;
  for (int lane = 0; lane < kLanes<float>; ++lane) ids[lane] = draw.first_id + row_in_lane(lane);
  for_each_vector<kVectorBytes>(count, [&](std::size_t first, auto rows) {
    Flags<float> is_left_out[4];
#pragma GCC unroll 4
    for (std::size_t part = 0; part < 4; ++part, ids += kLanes<float>) {
      const std::size_t skipped = lesser<std::size_t>(part * kLanes<float>, rows);
      const Floats chances = scaled == nullptr
                                 ? broadcast<Floats>(draw.base)
                                 : scale_by_chances(draw, gradients + first + skipped,
                                                    lesser<std::size_t>(kLanes<float>, rows - skipped),
                                                    scaled + first + skipped);
      const Flags<float> flags = uniform(draw.key, ids) >= chances;
      is_left_out[part] = shuffle<lane_of_row>(flags, flags);
    }
    Bytes marks = to_bytes(is_left_out);
    if (roles != nullptr) marks |= load<Bytes>(roles + first, rows);
    store(is_out_of_bag + first, (Bytes)(marks != 0) & static_cast<std::uint8_t>(kUnused), rows);
  });
}
BOSCAGE_EMIT_KERNEL(draw_out_of_bag);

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
void add_by_leaf(const LabelledRows& shared, const RowSource& source, GradientSum* sums) {
  const LabelledRows rows = shared;
  RowQuantizer(source).for_each(
      rows.first, rows.count, rows.is_out_of_bag, [&](std::size_t at, Longs terms, auto lanes) {
        for (std::size_t lane = 0; lane < lanes; ++lane) {
          GradientSum* const sum = sums + rows.leaf_of[rows.first + at + lane];
          store(sum, load<SumVector>(sum) +
                         load<SumVector>(reinterpret_cast<const char*>(&terms) + lane * sizeof(SumVector)));
        }
      });
}
BOSCAGE_EMIT_KERNEL(add_by_leaf);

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

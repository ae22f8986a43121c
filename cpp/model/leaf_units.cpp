#include "model/leaf_units.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

namespace boscage {
namespace {

// A unit that is finer than this share of a leaf is an accident.
constexpr double kMostUnits = 0x1p24;

// The largest power of two that divides a number.
double lowest_bit(double value) {
  if (value == 0) return HUGE_VAL;
  int exponent = 0;
  const auto digits = static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value), &exponent), 53));
  return std::ldexp(1, exponent - 53 + std::countr_zero(digits));
}

struct Output {
  double unit;
  double base_bit, grid;  // The grid divides the base score and the unit.
  double bound;           // on the size of any sum

  // Whether sums stay exact with one more tree, whose values for this output are `stride` apart.
  bool add(const double* values, std::size_t count, std::size_t stride) {
    double largest = 0;
    for (std::size_t at = 0; at < count; at += stride) {
      double size = std::abs(values[at]);
      largest = std::max(largest, size);
      // The constant rounds to a whole number. The product is exact if the sums are.
      if (size == 0 || (unit > 0 && (size / unit + 0x1p52 - 0x1p52) * unit == size)) continue;
      while (size > 0) size = std::fmod(std::exchange(unit, size), size);
      grid = std::min(base_bit, lowest_bit(unit));
      if (!(largest <= kMostUnits * unit)) return false;
    }
    bound += largest;
    return largest <= kMostUnits * unit && bound < 0x1p53 * grid && bound < 0x1p1000;
  }
};

}  // namespace

LeafUnits find_leaf_units(const Forest& forest) {
  std::vector<Output> outputs;
  for (const double base : forest.base_scores())
    outputs.push_back({0, lowest_bit(base), lowest_bit(base), std::abs(base)});
  LeafUnits found{forest.trees().data(), std::vector<double>(outputs.size())};
  for (const Tree& tree : forest.trees()) {
    for (int k = 0; k < tree.width; ++k) {
      if (!outputs[tree.output + k].add(&tree.values[k], tree.values.size() - k, tree.width)) return found;
    }
    for (int k = tree.output; k < tree.output + tree.width; ++k) found.units[k] = outputs[k].unit;
    ++found.end;
  }
  return found;
}

}  // namespace boscage

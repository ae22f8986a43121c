#include "model/features/arithmetic.h"

#include "base/simd_lookup.h"

namespace boscage {
namespace {

template <int Terms>
void add_lines(const double* const* cells, const double* weights, std::size_t count, bool are_fresh,
               double* sums) {
  const double* lines[Terms];
  double factors[Terms];
  for (int term = 0; term < Terms; ++term) lines[term] = cells[term], factors[term] = weights[term];
  const auto add = [&]<class V>(std::size_t at, V sum) {
    if (!are_fresh) sum = load<V>(sums + at);
#pragma GCC unroll 8
    for (int term = 0; term < Terms; ++term) sum += load<V>(lines[term] + at) * factors[term];
    store(sums + at, sum);
  };
  std::size_t at = 0;
  for (; at + kLanes<double> <= count; at += kLanes<double>) add(at, Doubles{});
  for (; at < count; ++at) add(at, 0.0);
}

}  // namespace

template <Isa>
void combine_pairs(char sign, const double* left, const double* right, std::size_t count, double* out) {
  const auto combine = [&](const auto& operation) {
    std::size_t at = 0;
    for (; at + kLanes<double> <= count; at += kLanes<double>)
      store(out + at, operation(load<Doubles>(left + at), load<Doubles>(right + at)));
    for (; at < count; ++at) out[at] = operation(left[at], right[at]);
  };
  switch (sign) {
    case '+':
      return combine([](auto a, auto b) { return a + b; });
    case '-':
      return combine([](auto a, auto b) { return a - b; });
    case '*':
      return combine([](auto a, auto b) { return a * b; });
    default:
      return combine([](auto a, auto b) { return a / b; });
  }
}
BOSCAGE_EMIT_KERNEL(combine_pairs);

template <Isa>
void add_terms(const double* const* cells, const double* weights, std::size_t terms, std::size_t count,
               bool are_fresh, double* sums) {
  with_constant<1, kMostTerms>(static_cast<int>(terms), [&](auto known) {
    add_lines<known()>(cells, weights, count, are_fresh, sums);
  });
}
BOSCAGE_EMIT_KERNEL(add_terms);

}  // namespace boscage

#include "model/features/arithmetic.h"

#include "base/simd.h"

namespace boscage {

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
  const auto add = [&]<int Together, class V>(std::size_t at) {
    constexpr std::size_t kRows = sizeof(V) / sizeof(double);
    V totals[Together];
    for (int i = 0; i < Together; ++i) totals[i] = are_fresh ? V{} : load<V>(sums + at + i * kRows);
    for (std::size_t term = 0; term < terms; ++term) {
      for (int i = 0; i < Together; ++i) totals[i] += load<V>(cells[term] + at + i * kRows) * weights[term];
    }
    for (int i = 0; i < Together; ++i) store(sums + at + i * kRows, totals[i]);
  };
  constexpr int kTogether = 8;
  std::size_t at = 0;
  for (; at + kTogether * kLanes<double> <= count; at += kTogether * kLanes<double>)
    add.template operator()<kTogether, Doubles>(at);
  for (; at < count; ++at) add.template operator()<1, double>(at);
}
BOSCAGE_EMIT_KERNEL(add_terms);

}  // namespace boscage

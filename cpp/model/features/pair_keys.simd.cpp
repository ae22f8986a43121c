#include "model/features/pair_keys.h"

#include "base/simd.h"

namespace boscage {
namespace {

inline Longs codes_of(Doubles cells) {
  const Doubles known = ((cells >= 0) & (cells <= INT32_MAX)) ? cells : Doubles{} - 1;
  return __builtin_convertvector(__builtin_convertvector(known, Vector<std::int32_t, kLanes<double>>), Longs);
}

inline Longs bins_of(Doubles cells, const double* edges, std::size_t count) {
  Longs bins{};
#pragma GCC unroll 4
  for (std::size_t edge = 0; edge < count; ++edge) bins -= cells > edges[edge];
  return cells != cells ? Longs{} + static_cast<std::int64_t>(count + 1)
                        : bins;  // NOLINT(misc-redundant-expression)
}

}  // namespace

template <Isa>
void make_pair_keys(const double* firsts, const double* seconds, std::size_t rows, const double* edges,
                    std::size_t edge_count, std::int64_t* keys) {
  for_each_vector<kLanes<double>>(rows, [&](std::size_t row, auto lanes) {
    const std::size_t bytes = lanes * sizeof(double);
    const auto second = load<Doubles>(seconds + row, bytes);
    const Longs low = edge_count == 0 ? codes_of(second) : bins_of(second, edges, edge_count);
    store(keys + row, codes_of(load<Doubles>(firsts + row, bytes)) << 32 | low, bytes);
  });
}
BOSCAGE_EMIT_KERNEL(make_pair_keys);

}  // namespace boscage

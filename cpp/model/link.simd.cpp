#include "model/link.h"

#include "base/simd_math.h"

namespace boscage {
namespace {

template <class Function>
void transform(double* values, std::size_t count, const Function& function) {
  for_each_vector<kLanes<double>>(count, [&](std::size_t at, auto lanes) {
    const std::size_t bytes = lanes * sizeof(double);
    store(values + at, function(load<Doubles>(values + at, bytes)), bytes);
  });
}

void softmax(double* scores, std::size_t rows, std::size_t outputs) {
  double* const end = scores + rows * outputs;
  for (double* row = scores; row != end; row += outputs) {
    double top = row[0];
    for (std::size_t k = 1; k < outputs; ++k) top = greater(top, row[k]);
    for (std::size_t k = 0; k < outputs; ++k) row[k] -= top;
  }
  transform(scores, rows * outputs, [](Doubles x) { return exponential(x); });
  for (double* row = scores; row != end; row += outputs) {
    double sum = 0;
    for (std::size_t k = 0; k < outputs; ++k) sum += row[k];
    const double share = 1 / sum;
    for (std::size_t k = 0; k < outputs; ++k) row[k] *= share;
  }
}

// By insertion: the rows are short, and nearly always in order.
void sort_rows(double* scores, std::size_t rows, std::size_t outputs) {
  for (double* row = scores; row != scores + rows * outputs; row += outputs) {
    for (std::size_t k = 1; k < outputs; ++k) {
      const double score = row[k];
      std::size_t at = k;
      for (; at > 0 && row[at - 1] > score; --at) row[at] = row[at - 1];
      row[at] = score;
    }
  }
}

}  // namespace

template <Isa>
void invert_link(Link link, double* scores, std::size_t rows, std::size_t outputs) {
  const std::size_t count = rows * outputs;
  switch (link) {
    case Link::identity:
      return;
    case Link::logit:
      return transform(scores, count, [](Doubles x) { return 1 / (1 + exponential(-x)); });
    case Link::half_logit:
      return transform(scores, count, [](Doubles x) { return 1 / (1 + exponential(-2 * x)); });
    case Link::softmax:
      return softmax(scores, rows, outputs);
    case Link::log:
      return transform(scores, count, [](Doubles x) { return exponential(x); });
    case Link::sorted:
      return sort_rows(scores, rows, outputs);
  }
}
BOSCAGE_EMIT_KERNEL(invert_link);

}  // namespace boscage

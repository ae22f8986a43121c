// A loss is a functor from targets and scores to its value and two derivatives, and a line in the registry.

#include "base/simd_math.h"
#include "loss/gradient_vectors.h"
#include "loss/loss_kind.h"

namespace boscage {
namespace {

struct Terms {
  Floats loss;
  Floats first;
  Floats second;
};

// Reported as (score - y)^2, with the derivatives of half that, so that a Newton step is the mean residual.
struct SquaredError {
  Terms operator()(Wide y, Wide score, const LossShape& shape) const {
    const Floats residual = narrow((score - y) * (1 / shape.unit));
    return {residual * residual, residual, broadcast<Floats>(1.0F)};
  }
};

// Both binary losses are functions of the margin against the true class, which keeps tiny errors precise.
struct LogLoss {
  Terms operator()(Wide y, Wide score, const LossShape&) const {
    const Floats sign = 1.0F - 2.0F * narrow(y);
    const Floats against = sign * narrow(score);
    const Floats odds = exponential(-magnitude(against));
    const Floats likelier = 1.0F / (1.0F + odds);
    const Floats rarer = odds * likelier;
    return {greater(against, Floats{}) + log_one_plus(odds), sign * (against > 0 ? likelier : rarer),
            likelier * rarer};
  }
};

struct Exponential {
  Terms operator()(Wide y, Wide score, const LossShape&) const {
    const Floats sign = 1.0F - 2.0F * narrow(y);
    const Floats loss = exponential(sign * narrow(score));
    return {loss, sign * loss, loss};
  }
};

// Each output has its own column of targets.
template <class Functor>
void each_output(const LossRows& shared_rows, const LossShape& shared_shape) {
  const LossRows rows = shared_rows;
  const LossShape shape = shared_shape;
  for (std::size_t column = 0; column < shape.outputs * rows.stride; column += rows.stride) {
    for_each_vector<kLanes<float>>(rows.count, [&](std::size_t at, auto lanes) {
      const Terms terms = Functor{}(load_wide(rows.targets + column + at, lanes),
                                    load_wide(rows.scores + column + at, lanes), shape);
      store_gradients(rows.gradients + column + at, terms.first, terms.second, lanes);
      const std::size_t bytes = lanes * sizeof(float);
      store(rows.losses + at, column == 0 ? terms.loss : terms.loss + load<Floats>(rows.losses + at, bytes),
            bytes);
    });
  }
}

// The target is a class code. Subtracting the top score keeps every exponential within [0, 1].
void cross_entropy(const LossRows& shared_rows, const LossShape& shape) {
  const LossRows rows = shared_rows;
  const std::size_t classes = shape.outputs;
  auto* const held = static_cast<Floats*>(__builtin_alloca_with_align(classes * sizeof(Floats), 512));
  for_each_vector<kLanes<float>>(rows.count, [&](std::size_t at, auto lanes) {
    const Floats code = narrow(load_wide(rows.targets + at, lanes));
    auto top = broadcast<Floats>(-__builtin_inff());
    for (std::size_t k = 0; k < classes; ++k) {
      held[k] = narrow(load_wide(rows.scores + k * rows.stride + at, lanes));
      top = greater(held[k], top);
    }
    Floats sum{};
    Floats own{};
    auto label = Floats{};
    for (std::size_t k = 0; k < classes; ++k, label += 1.0F) {
      own = code == label ? held[k] : own;
      held[k] = exponential(held[k] - top);
      sum += held[k];
    }
    const Floats share = 1.0F / sum;
    label = Floats{};
    for (std::size_t k = 0; k < classes; ++k, label += 1.0F) {
      const Floats p = held[k] * share;
      store_gradients(rows.gradients + k * rows.stride + at, code == label ? p - 1.0F : p, p * (1.0F - p),
                      lanes);
    }
    store(rows.losses + at, logarithm(sum) + (top - own), lanes * sizeof(float));
  });
}

constexpr double kAnyStep = __builtin_inf();

constexpr LossKind kRegistry[] = {
    {"squared_error", Link::identity, 2, 1, kAnyStep, each_output<SquaredError>},
    {"log_loss", Link::logit, 0, 0, 10, each_output<LogLoss>},
    {"exponential", Link::half_logit, 0, 0, 10, each_output<Exponential>},
    {"cross_entropy", Link::softmax, 0, 0, 10, cross_entropy},
};

}  // namespace

template <Isa>
const LossKind* loss_kind(std::size_t index) {
  return index < sizeof(kRegistry) / sizeof(LossKind) ? &kRegistry[index] : nullptr;
}
BOSCAGE_EMIT_KERNEL(loss_kind);

}  // namespace boscage

// A loss is a function from targets and scores to its value and two derivatives, and an entry in the
// registry.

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

// A vector of rows of one output.
struct Point {
  Wide y;
  Wide score;
  const LossShape& shape;
  float level;

  Floats residual() const { return narrow((score - y) * (1 / shape.unit)); }
};

constexpr Floats kOne = Floats{} + 1.0F;

// Reported as (score - y)^2, with the derivatives of half that, so that a Newton step is the mean residual.
Terms squared_error(const Point& at) {
  const Floats residual = at.residual();
  return {residual * residual, residual, kOne};
}

// A row that is fitted exactly pulls neither way. Otherwise a target with ties could hide every split.
Terms quantile(const Point& at) {
  const Floats residual = at.residual();
  const Floats slope = residual > 0 ? kOne - at.level : residual < 0 ? kOne * -at.level : Floats{};
  return {slope * residual, slope, kOne};
}

Terms absolute_error(const Point& at) {
  const Terms half = quantile({at.y, at.score, at.shape, 0.5F});
  return {2.0F * half.loss, 2.0F * half.first, kOne};
}

Terms huber(const Point& at) {
  const Floats residual = at.residual();
  const Floats size = magnitude(residual);
  const Floats inner = lesser(size, kOne * static_cast<float>(at.shape.reported_threshold / at.shape.unit));
  const Floats limit = kOne * static_cast<float>(at.shape.threshold / at.shape.unit);
  return {inner * (size - 0.5F * inner), lesser(greater(residual, -limit), limit), kOne};
}

// The losses with a log link are reported as deviances, with the derivatives of half that.
// `excess` is log(y / mean); writing them in it keeps large counts precise.
Floats log_excess(Floats y, const Point& at) {
  return logarithm(greater(y, kOne * 1e-30F)) - narrow(at.score);
}

Terms poisson(const Point& at) {
  const Floats y = narrow(at.y);
  const Floats mean = exponential(narrow(at.score));
  const Floats excess = log_excess(y, at);
  return {2.0F * (y > 1e-20F ? y * (excess + (exponential(-excess) - 1.0F)) : mean), mean - y, mean};
}

Terms gamma(const Point& at) {
  const Floats excess = log_excess(narrow(at.y), at);
  const Floats ratio = exponential(excess);
  return {2.0F * (ratio - 1.0F - excess), 1.0F - ratio, ratio};
}

Terms tweedie(const Point& at) {
  const Floats y = narrow(at.y);
  const Floats score = narrow(at.score);
  const float a = 1 - at.level;
  const float b = 2 - at.level;
  const Floats pull = y * exponential(a * score);
  const Floats push = exponential(b * score);
  const Floats best = y > 0 ? exponential(b * (log_excess(y, at) + score)) * (1 / (a * b)) : Floats{};
  return {2.0F * (best - pull * (1 / a) + push * (1 / b)), push - pull, b * push - a * pull};
}

// log(1 + exp(x)), its slope and its curvature, each precise in both tails.
Terms softplus(Floats x) {
  const Floats odds = exponential(-magnitude(x));
  const Floats likelier = 1.0F / (1.0F + odds);
  const Floats rarer = odds * likelier;
  return {greater(x, Floats{}) + log_one_plus(odds), x > 0 ? likelier : rarer, likelier * rarer};
}

Terms log_loss(const Point& at) {
  const Floats sign = 1.0F - 2.0F * narrow(at.y);
  const Terms against = softplus(sign * narrow(at.score));
  return {against.loss, sign * against.first, against.second};
}

Terms exponential_loss(const Point& at) {
  const Floats sign = 1.0F - 2.0F * narrow(at.y);
  const Floats loss = exponential(sign * narrow(at.score));
  return {loss, sign * loss, loss};
}

// Each output has its own column of targets.
template <Terms (*Function)(const Point&)>
void each_output(const LossRows& shared_rows, const LossShape& shared_shape) {
  const LossRows rows = shared_rows;
  const LossShape shape = shared_shape;
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    const std::size_t column = output * rows.stride;
    const auto level = static_cast<float>(shape.levels[output]);
    for_each_vector<kLanes<float>>(rows.count, [&](std::size_t at, auto lanes) {
      const Terms terms = Function({load_wide(rows.targets + column + at, lanes),
                                    load_wide(rows.scores + column + at, lanes), shape, level});
      store_gradients(rows.gradients + column + at, terms.first, terms.second, lanes);
      const std::size_t bytes = lanes * sizeof(float);
      store(rows.losses + at, output == 0 ? terms.loss : terms.loss + load<Floats>(rows.losses + at, bytes),
            bytes);
    });
  }
}

// The targets are the log of a time, and 1 if the event was seen then or 0 if it was censored.
// Log times are logistic about the score; the loss is the negative log likelihood.
void log_logistic(const LossRows& rows, const LossShape& shape) {
  const auto precision = static_cast<float>(1 / shape.levels[0]);
  const Floats log_scale = -logarithm(kOne * precision);
  for_each_vector<kLanes<float>>(rows.count, [&](std::size_t at, auto lanes) {
    const Floats z =
        narrow(load_wide(rows.targets + at, lanes) - load_wide(rows.scores + at, lanes)) * precision;
    const Floats seen = narrow(load_wide(rows.targets + rows.stride + at, lanes));
    const Terms tail = softplus(z);
    const Floats twice = 1.0F + seen;
    store_gradients(rows.gradients + at, (seen - twice * tail.first) * precision,
                    twice * tail.second * (precision * precision), lanes);
    store(rows.losses + at, twice * tail.loss + seen * (log_scale - z), lanes * sizeof(float));
  });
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
      // The processor does not follow this many streams by itself.
      __builtin_prefetch(rows.scores + k * rows.stride + at + 2 * kLanes<float>);
      __builtin_prefetch(rows.gradients + k * rows.stride + at + kLanes<float>);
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

constexpr LossKind kRegistry[] = {
    {.name = "squared_error",
     .evaluate = each_output<squared_error>,
     .start = StartRule::mean,
     .has_constant_hessian = true,
     .loss_power = 2,
     .gradient_power = 1},
    {.name = "absolute_error",
     .evaluate = each_output<absolute_error>,
     .leaves = LeafRule::quantile,
     .has_constant_hessian = true,
     .loss_power = 1},
    {.name = "quantile",
     .evaluate = each_output<quantile>,
     .link = Link::sorted,
     .leaves = LeafRule::quantile,
     .has_constant_hessian = true,
     .loss_power = 1},
    {.name = "huber",
     .evaluate = each_output<huber>,
     .leaves = LeafRule::huber,
     .has_constant_hessian = true,
     .loss_power = 2,
     .gradient_power = 1},
    {.name = "poisson", .evaluate = each_output<poisson>, .link = Link::log, .start = StartRule::mean},
    {.name = "gamma", .evaluate = each_output<gamma>, .link = Link::log, .start = StartRule::mean},
    {.name = "tweedie", .evaluate = each_output<tweedie>, .link = Link::log, .start = StartRule::mean},
    {.name = "aft", .evaluate = log_logistic, .link = Link::log},
    {.name = "log_loss", .evaluate = each_output<log_loss>, .link = Link::logit, .start = StartRule::mean},
    {.name = "exponential",
     .evaluate = each_output<exponential_loss>,
     .link = Link::half_logit,
     .start = StartRule::mean},
    {.name = "cross_entropy", .evaluate = cross_entropy, .link = Link::softmax, .start = StartRule::mean},
};

}  // namespace

template <Isa>
const LossKind* loss_kind(std::size_t index) {
  return index < sizeof(kRegistry) / sizeof(LossKind) ? &kRegistry[index] : nullptr;
}
BOSCAGE_EMIT_KERNEL(loss_kind);

}  // namespace boscage

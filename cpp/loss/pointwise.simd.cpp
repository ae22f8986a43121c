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
  float parameter;
  double per_unit;

  Floats residual() const { return narrow((score - y) * per_unit); }
  Terms in_units(const Terms& terms) const {
    const auto factor = static_cast<float>(per_unit);
    return {terms.loss * factor, terms.first * factor, terms.second * factor};
  }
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
  const Floats slope = residual > 0 ? kOne - at.parameter : residual < 0 ? kOne * -at.parameter : Floats{};
  return {slope * residual, slope, kOne};
}

Terms absolute_error(const Point& at) {
  const Terms half = quantile({at.y, at.score, at.shape, 0.5F, at.per_unit});
  return {2.0F * half.loss, 2.0F * half.first, kOne};
}

Terms huber(const Point& at) {
  const Floats residual = at.residual();
  const Floats size = magnitude(residual);
  const Floats inner = lesser(size, kOne * static_cast<float>(at.shape.reported_threshold));
  const Floats limit = kOne * static_cast<float>(at.shape.threshold);
  return {inner * (size - 0.5F * inner), lesser(greater(residual, -limit), limit), kOne};
}

// The losses with a log link are reported as deviances, with the derivatives of half that.
// `excess` is log(y / mean); writing them in it keeps large counts precise.
Floats log_excess(Floats y, const Point& at) {
  return logarithm(greater(y, kOne * 1e-30F)) - narrow(at.score);
}

// A deviance is made of exp(x) - 1 - x, whose terms cancel near a good fit. There its series takes over.
constexpr float kNearFit = 0.03F;

Floats exp_remainder(Floats x) { return x * x * exp_series<float, 2, 5>(x, 0.5); }

Terms poisson(const Point& at) {
  const Floats y = narrow(at.y);
  const Floats mean = exponential(narrow(at.score));
  const Floats excess = log_excess(y, at);
  const Floats per_event =
      magnitude(excess) < kNearFit ? exp_remainder(-excess) : excess + (exponential(-excess) - 1.0F);
  return at.in_units({2.0F * (y > 1e-20F ? y * per_event : mean), mean - y, mean});
}

Terms gamma(const Point& at) {
  const Floats excess = log_excess(narrow(at.y), at);
  const Floats ratio = exponential(excess);
  return {2.0F * (magnitude(excess) < kNearFit ? exp_remainder(excess) : ratio - 1.0F - excess), 1.0F - ratio,
          ratio};
}

Terms tweedie(const Point& at) {
  const Floats y = narrow(at.y);
  const Floats score = narrow(at.score);
  const float a = 1 - at.parameter;
  const float b = 2 - at.parameter;
  const Floats pull = y * exponential(a * score);
  const Floats push = exponential(b * score);
  const Floats excess = log_excess(y, at);
  const Floats best = y > 0 ? exponential(b * (excess + score)) * (1 / (a * b)) : Floats{};
  const Floats half = magnitude(excess) < kNearFit
                          ? best * (a * exp_remainder(-b * excess) - b * exp_remainder(-a * excess))
                          : best - pull * (1 / a) + push * (1 / b);
  return at.in_units({2.0F * half, push - pull, b * push - a * pull});
}

// log(1 + exp(x)), its slope and its curvature, each precise in both tails.
Terms softplus(Floats x) {
  const Floats odds = exponential(-magnitude(x));
  const Floats likelier = 1.0F / (1.0F + odds);
  const Floats rarer = odds * likelier;
  return {greater(x, Floats{}) + log_one_plus(odds), x > 0 ? likelier : rarer, likelier * rarer};
}

// The target may be a probability. Measuring from its likelier class keeps a sure row precise.
Terms log_loss(const Point& at) {
  const Floats y = narrow(at.y);
  const Floats sign = y > 0.5F ? -kOne : kOne;
  const Floats doubt = lesser(y, 1.0F - y);
  const Floats score = sign * narrow(at.score);
  const Terms against = softplus(score);
  return {against.loss - doubt * score, sign * (against.first - doubt), against.second};
}

Terms exponential_loss(const Point& at) {
  const Floats sign = 1.0F - 2.0F * narrow(at.y);
  const Floats loss = exponential(sign * narrow(at.score));
  return {loss, sign * loss, loss};
}

// Calls keep(index, find(index)) for each index in turn. An exponential is one long chain of steps, so a few
// are found before any is kept, which lets the compiler interleave them.
template <class Find, class Keep>
[[gnu::flatten]] void in_chains(std::size_t count, const Find& find, const Keep& keep) {
  constexpr std::size_t kChains = 4;
  std::size_t first = 0;
  for (; first + kChains <= count; first += kChains) {
    [&]<std::size_t... Chain>(std::index_sequence<Chain...>) {
      const decltype(find(0)) found[] = {find(first + Chain)...};
      (keep(first + Chain, found[Chain]), ...);
    }(std::make_index_sequence<kChains>{});
  }
  for (; first < count; ++first) keep(first, find(first));
}

// Each output has its own column of targets.
template <Terms (*Function)(const Point&)>
[[gnu::flatten]] void each_output(const LossRows& shared_rows, const LossShape& shared_shape) {
  const LossRows rows = shared_rows;
  const LossShape shape = shared_shape;
  for (std::size_t output = 0; output < shape.outputs; ++output) {
    const std::size_t column = output * rows.stride;
    const auto parameter = static_cast<float>(shape.parameters[output]);
    const double per_unit = 1 / shape.units[output];
    constexpr std::size_t kWidth = kLanes<float>;
    const auto find = [&](std::size_t vector, std::size_t lanes = kLanes<float>) {
      const std::size_t at = column + vector * kWidth;
      return Function({load_wide(rows.targets + at, lanes), load_wide(rows.scores + at, lanes), shape,
                       parameter, per_unit});
    };
    const auto keep = [&](std::size_t vector, const Terms& terms, std::size_t lanes = kLanes<float>) {
      store_gradients(rows.gradients + column + vector * kWidth, terms.first, terms.second, lanes);
      float* const losses = rows.losses + vector * kWidth;
      const std::size_t bytes = lanes * sizeof(float);
      store(losses, output == 0 ? terms.loss : terms.loss + load<Floats>(losses, bytes), bytes);
    };
    const std::size_t whole = rows.count / kWidth;
    in_chains(whole, find, keep);
    if (const std::size_t left = rows.count % kWidth; left > 0) keep(whole, find(whole, left), left);
  }
}

// The targets are the log of a time, and 1 if the event was seen then or 0 if it was censored.
// Log times are logistic about the score; the loss is the negative log likelihood.
void log_logistic(const LossRows& rows, const LossShape& shape) {
  const auto precision = static_cast<float>(1 / shape.parameters[0]);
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
    in_chains(
        classes, [&](std::size_t k) { return exponential(held[k] - top); },
        [&](std::size_t k, Floats odds) {
          // The processor does not follow this many streams by itself.
          __builtin_prefetch(rows.scores + k * rows.stride + at + 2 * kLanes<float>);
          __builtin_prefetch(rows.gradients + k * rows.stride + at + kLanes<float>);
          own = code == label ? held[k] : own;
          label += 1.0F;
          sum += held[k] = odds;
        });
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

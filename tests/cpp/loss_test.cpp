// Properties of every loss in the registry.

#include <algorithm>
#include <string_view>

#include "base/natural_log.h"
#include "base/random.h"
#include "check.h"
#include "loss/loss_kind.h"
#include "loss/weighted_quantile.h"

using namespace boscage;

namespace {

constexpr std::size_t kRows = 37;
constexpr std::size_t kOutputs = 3;

struct Evaluation {
  std::vector<Gradient> gradients = std::vector<Gradient>(kRows * kOutputs);
  std::vector<float> losses = std::vector<float>(kRows);
};

// With the first output's scores moved by `nudge`. Residuals stay clear of the kinks at 0 and at +-0.5.
Evaluation evaluate(const LossKind& kind, double nudge) {
  const bool is_binary = kind.link == Link::logit || kind.link == Link::half_logit;
  const bool is_survival = std::string_view(kind.name) == "aft";
  std::vector<double> targets;
  std::vector<double> scores;
  for (std::size_t at = 0; at < kRows * kOutputs; ++at) {
    const RandomKey key(at);
    const bool is_flag = is_binary || (is_survival && at >= kRows);
    targets.push_back(is_flag                      ? key[0].below(2)
                      : kind.link == Link::softmax ? key[0].below(kOutputs)
                                                   : 1 + key[0].below(2));
    scores.push_back(0.25 + 0.5 * key[1].below(6) - 1 + (at < kRows ? nudge : 0));
  }
  const double level = kind.link == Link::log ? 1.4 : 0.3;
  const double parameters[kOutputs] = {level, level, level};
  const double units[kOutputs] = {1, 1, 1};
  Evaluation found;
  kind.evaluate({kRows, kRows, targets.data(), scores.data(), found.gradients.data(), found.losses.data()},
                {kind.link == Link::softmax ? kOutputs : 1, units, parameters, 0.5, 0.5});
  return found;
}

}  // namespace

TEST(derivatives_match_finite_differences) {
  constexpr double kStep = 0.01;
  check::for_each_isa([&] {
    for (std::size_t index = 0; const LossKind* kind = BOSCAGE_KERNEL(loss_kind)(index); ++index) {
      // Squared error and the deviances are reported at twice the loss that is differentiated.
      const bool is_doubled =
          kind->start == StartRule::mean && (kind->link == Link::identity || kind->link == Link::log);
      const Evaluation below = evaluate(*kind, -kStep);
      const Evaluation at = evaluate(*kind, 0);
      const Evaluation above = evaluate(*kind, kStep);
      for (std::size_t row = 0; row < kRows; ++row) {
        CHECK_NEAR(at.gradients[row].first * (is_doubled ? 2 : 1),
                   (above.losses[row] - below.losses[row]) / (2 * kStep), 2e-3);
        CHECK(!kind->has_constant_hessian || at.gradients[row].second == 1);
        if (kind->leaves != LeafRule::newton) continue;
        CHECK_NEAR(at.gradients[row].second,
                   (above.gradients[row].first - below.gradients[row].first) / (2 * kStep), 2e-3);
      }
    }
  });
}

// Near a perfect fit, every deviance is the squared residual over the variance, mean^power.
TEST(a_deviance_keeps_its_precision_near_a_perfect_fit) {
  constexpr double kMean = 1e4;
  const double score = std::log(kMean);
  const double unit = 1;
  for (std::size_t index = 0; const LossKind* kind = BOSCAGE_KERNEL(loss_kind)(index); ++index) {
    if (kind->link != Link::log || kind->start != StartRule::mean) continue;
    const std::string_view name = kind->name;
    const double power = name == "poisson" ? 1 : name == "gamma" ? 2 : 1.4;
    for (const double residual : {-200.0, -1.0, 2.0, 30.0}) {
      const double target = kMean + residual;
      Gradient gradient{};
      float loss = 0;
      kind->evaluate({1, 1, &target, &score, &gradient, &loss}, {1, &unit, &power});
      CHECK_NEAR(loss * std::pow(kMean, power) / (residual * residual), 1, 0.03);
    }
  }
}

TEST(a_weighted_quantile_is_found_as_by_sorting) {
  for (int trial = 0; trial < 300; ++trial) {
    const RandomKey key(trial);
    std::vector<Weighted> items;
    double total = 0;
    for (int at = 0; at <= trial; ++at) {
      items.push_back({static_cast<double>(key[at].below(1 + trial % 40)), 1.0 + key[at][0].below(5)});
      total += items.back().weight;
    }
    const double level = trial % 9 / 8.0;
    const double found = weighted_quantile(items, level);
    std::ranges::sort(items, {}, &Weighted::value);
    double below = 0;
    CHECK(found == std::ranges::find_if(items, [&](Weighted item) {
                     return (below += item.weight) >= level * total;
                   })->value);
  }
}

TEST(our_logarithm_agrees_with_the_c_library) {
  for (int exponent = -1070; exponent < 1024; ++exponent) {
    const double fraction = RandomKey(1)[exponent].uniform();
    for (const double value : {std::ldexp(1 + fraction, exponent), 2 * fraction, 1 - 1e-9 * fraction}) {
      CHECK_NEAR(natural_log(value), std::log(value), 0x1p-51 * std::abs(std::log(value)));
    }
  }
  CHECK(natural_log(1) == 0 && natural_log(0) == -INFINITY && std::isnan(natural_log(-1)));
}

#include "loss/ranking_loss.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "base/natural_log.h"
#include "base/random.h"
#include "base/require.h"
#include "data/value_sort.h"
#include "loss/ranking_kernels.h"

namespace boscage {
namespace {

// A pair counts if one of its rows ranks this high, or within the reported depth.
constexpr std::size_t kLeastPairDepth = 30;

// Up to this many rows, counting those that score higher beats sorting.
constexpr std::size_t kMostCountedRows = 512;

}  // namespace

struct RankingLoss::Scratch {
  std::vector<std::uint32_t> order;
  std::vector<float> scores, ranked_scores, gains, first, second;
};

RankingLoss::RankingLoss(const Dataset& data, std::span<const double> targets, double depth)
    : Loss(data, targets, 1, Link::identity),
      depth_(static_cast<std::size_t>(depth)),
      pair_depth_(std::max(depth_, kLeastPairDepth)),
      rows_(sorted_order(targets.last(data.rows()))) {
  require(data.communicator().is_alone(), "ranking needs all rows on one machine");
  const double* query_of = targets.data() + data.rows();
  for (std::size_t first = 0, last = 0; first < rows_.size(); first = last) {
    while (last < rows_.size() && query_of[rows_[last]] == query_of[rows_[first]]) ++last;
    const std::span rows(rows_.data() + first, last - first);
    // Ties in score fall in this order, which must not be the user's: rows often come sorted by relevance.
    for (std::size_t at = 1; at < rows.size(); ++at)
      std::swap(rows[at], rows[RandomKey(first)[at].below(at + 1)]);
    while (discounts_.size() < rows.size() + kRankingPadding) {
      discounts_.push_back(static_cast<float>(1 / binary_log(static_cast<double>(discounts_.size() + 2))));
    }
    double weight = 0;
    for (const std::uint32_t row : rows) {
      gains_.push_back(static_cast<float>(std::exp2(targets[row]) - 1));
      weight += data.weight(row) / static_cast<double>(rows.size());
    }
    std::vector<double> best(gains_.end() - std::ssize(rows), gains_.end());
    std::ranges::sort(best, std::greater{});
    const auto ideal = [&](std::size_t ranks) {
      return std::inner_product(best.data(), best.data() + std::min(ranks, best.size()), discounts_.data(),
                                0.0);
    };
    queries_.push_back({first, rows.size(), best[0] > 0 ? weight : 0, ideal(depth_), ideal(pair_depth_)});
  }
}

double RankingLoss::clip_step(double newton_step) const { return std::clamp(newton_step, -10.0, 10.0); }

// Fills the query's gradients, and returns its NDCG.
double RankingLoss::evaluate_query(const Query& query, const ModelRows& model, Scratch& scratch) const {
  const std::size_t count = query.count;
  const std::uint32_t* rows = &rows_[query.first];
  auto& [order, scores, ranked_scores, gains, first, second] = scratch;
  for (auto* floats : {&scores, &ranked_scores, &gains, &first, &second})
    floats->assign(count + kRankingPadding, 0);
  order.resize(count);
  for (std::size_t at = 0; at < count; ++at) scores[at] = static_cast<float>(model.scores[rows[at]]);
  if (count <= kMostCountedRows) {
    BOSCAGE_KERNEL(order_by_counting)(scores.data(), count, order.data());
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t at) { return scratch.scores[at]; });
  }
  double found = 0;
  for (std::size_t rank = 0; rank < count; ++rank) {
    ranked_scores[rank] = scores[order[rank]];
    gains[rank] = gains_[query.first + order[rank]];
    found += rank < depth_ ? static_cast<double>(gains[rank]) * discounts_[rank] : 0;
  }
  float scale = 0;
  if (query.weight > 0 && role_of(model.roles, rows[0]) == kTrains) {
    const double pull =
        BOSCAGE_KERNEL(sum_pairs)({count, pair_depth_, ranked_scores.data(), gains.data(), discounts_.data(),
                                   scores.data(), first.data(), second.data()}) /
        query.ideal_for_pairs;
    // Queries with many misplaced pairs count for more, but less than in proportion.
    scale = static_cast<float>((pull > 0 ? binary_log(1 + pull) / pull : 1) / query.ideal_for_pairs);
  }
  for (std::size_t rank = 0; rank < count; ++rank)
    model.gradients[rows[order[rank]]] = {first[rank] * scale, second[rank] * scale};
  return query.weight > 0 ? found / query.ideal : 0;
}

std::optional<ByRole> RankingLoss::prepare_round(Team& team, const ModelRows& rows) const {
  constexpr std::size_t kQueriesPerTask = 32;
  std::vector<double> found(queries_.size());
  team.for_each(divide_up(queries_.size(), kQueriesPerTask), [&](std::size_t task, int) {
    Scratch scratch;
    const std::size_t last = std::min(queries_.size(), (task + 1) * kQueriesPerTask);
    for (std::size_t at = task * kQueriesPerTask; at < last; ++at)
      found[at] = evaluate_query(queries_[at], rows, scratch);
  });
  double sums[3]{};
  double weights[3]{};
  for (std::size_t at = 0; at < queries_.size(); ++at) {
    const std::uint8_t role = role_of(rows.roles, rows_[queries_[at].first]);
    sums[role] += queries_[at].weight * (1 - found[at]);
    weights[role] += queries_[at].weight;
  }
  const auto mean = [&](Role role) { return weights[role] > 0 ? sums[role] / weights[role] : 0; };
  return ByRole{mean(kTrains), mean(kHeldOut)};
}

}  // namespace boscage

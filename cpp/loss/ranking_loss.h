#pragma once

#include "loss/loss.h"

namespace boscage {

// LambdaMART (Burges, 2010). The targets are a relevance and a query number. The loss is 1 - NDCG, averaged
// over the queries that have a relevant row, with gains of 2^relevance - 1.
class RankingLoss final : public Loss {
 public:
  RankingLoss(const Dataset& data, std::span<const double> targets, double depth);

  double clip_step(double newton_step) const override;
  bool ignores_constants() const override { return true; }
  std::optional<ByRole> prepare_round(Team& team, const ModelRows& rows) const override;

 private:
  struct Query {
    std::size_t first;  // in `rows_` and `gains_`
    std::size_t count;
    double weight;  // the mean of its rows', or 0 if none is relevant
    double ideal;   // DCG at the reported depth
    double ideal_for_pairs;
  };
  struct Scratch;

  double evaluate_query(const Query& query, const ModelRows& rows, Scratch& scratch) const;

  std::size_t depth_;
  std::size_t pair_depth_;
  std::vector<std::uint32_t> rows_;
  std::vector<float> gains_;
  std::vector<float> discounts_;  // by rank
  std::vector<Query> queries_;
};

}  // namespace boscage

#pragma once

#include "loss/loss.h"

namespace boscage {

// A loss from the registry. Its targets are a column for each output, unless its entry says otherwise.
class PointwiseLoss final : public Loss {
 public:
  PointwiseLoss(Team& team, const Dataset& data, const LossSettings& settings,
                std::span<const double> targets);

  LossShape shape() const override { return {outputs(), units_.data(), parameters_.data()}; }
  bool has_constant_hessian() const override { return kind().has_constant_hessian; }
  double gradient_unit(std::size_t output) const override;
  double loss_unit() const override;
  Guess guess_constant(Team& team, const std::uint8_t* roles) const override;
  bool needs_all_scores() const override { return kind().leaves == LeafRule::huber; }
  std::optional<ByRole> prepare_round(Team& team, const ModelRows& rows) const override;
  std::size_t parts() const override {
    return link() == Link::softmax || link() == Link::sorted ? 1 : outputs();
  }
  void evaluate(std::size_t part, std::size_t first, std::size_t count, const ModelRows& rows,
                float* losses) const override;
  bool refits_leaves() const override { return kind().leaves != LeafRule::newton; }
  double refit_leaf(std::span<Weighted> residuals, std::size_t output, const LossShape& shape) const override;

 private:
  const LossKind& kind() const { return *BOSCAGE_KERNEL(loss_kind)(index_); }

  std::size_t index_;
  std::vector<double> parameters_;
  std::vector<double> units_;
};

}  // namespace boscage

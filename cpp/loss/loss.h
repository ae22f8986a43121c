// A loss over the targets of one data set. It holds no state of any model, so many may share it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/team.h"
#include "data/dataset.h"
#include "data/role.h"
#include "loss/loss_kind.h"
#include "loss/weighted_quantile.h"

namespace boscage {

// One model's arrays. Scores and gradients are whole columns, one for each output.
struct ModelRows {
  const double* scores;
  Gradient* gradients;
  const std::uint8_t* roles;
  LossShape& shape;
};

struct ByRole {
  double training;
  double held_out;
};

class Loss {
 public:
  // `targets` holds whole columns, one after another.
  Loss(const Dataset& data, std::span<const double> targets, std::size_t outputs, Link link)
      : data_(data), targets_(targets), outputs_(outputs), link_(link) {}
  virtual ~Loss() = default;

  const Dataset& data() const { return data_; }
  const double* targets() const { return targets_.data(); }
  std::size_t target_columns() const { return targets_.size() / data_.rows(); }
  std::size_t outputs() const { return outputs_; }
  Link link() const { return link_; }

  // The shape that a model starts with.
  virtual LossShape shape() const { return {outputs_}; }

  // What a stored gradient of 1 stands for.
  virtual double gradient_unit(std::size_t /*output*/) const { return 1; }

  // The step to take, given the Newton step of one output on its own.
  virtual double clip_step(double newton_step) const;

  // Scores to start from, and whether no constant is better.
  struct Guess {
    std::vector<double> scores;
    bool is_best;
  };
  virtual Guess guess_constant(Team&, const std::uint8_t* /*roles*/) const {
    return {std::vector<double>(outputs_), true};
  }

  virtual bool has_constant_hessian() const { return false; }

  // Whether adding one constant to every score leaves the loss as it is.
  virtual bool ignores_constants() const { return false; }

  // A loss that must see every row's score first does its work in `prepare_round`. If it returns the mean
  // losses, it has also filled the gradients; otherwise `evaluate` follows.
  virtual bool needs_all_scores() const { return true; }
  virtual std::optional<ByRole> prepare_round(Team& team, const ModelRows& rows) const = 0;

  // The loss is a sum of parts: one for each output if those do not affect each other, and otherwise one.
  virtual std::size_t parts() const { return 1; }

  // Fills one part's gradients of `count` rows from `first`, and writes their losses, in `loss_unit`s, from
  // losses[0].
  virtual void evaluate(std::size_t /*part*/, std::size_t /*first*/, std::size_t /*count*/, const ModelRows&,
                        float* /*losses*/) const {}
  virtual double loss_unit() const { return 1; }

  // Where Newton steps do not apply, the best value of a leaf from its residuals y - score, which it
  // reorders.
  virtual bool refits_leaves() const { return false; }
  virtual double refit_leaf(std::span<Weighted> /*residuals*/, std::size_t /*output*/,
                            const LossShape&) const {
    return 0;
  }

 private:
  const Dataset& data_;
  std::span<const double> targets_;
  std::size_t outputs_;
  Link link_;
};

struct LossSettings {
  std::string name;
  std::size_t outputs = 1;
  // LossShape::parameters, or for ranking the depth of NDCG; empty if there are none.
  std::vector<double> parameters{};

  template <class Visitor>
  void for_each(const Visitor& visit) {
    BOSCAGE_FIELD(name), BOSCAGE_FIELD(outputs), BOSCAGE_FIELD(parameters);
  }
};

// A registered pointwise loss, "cox" or "lambdarank".
std::unique_ptr<Loss> make_loss(Team& team, const Dataset& data, const LossSettings& settings,
                                std::span<const double> targets);

}  // namespace boscage

// What features are fitted to, and the folds that keep a row's own target out of its features.
#pragma once

#include <cstdint>
#include <vector>

#include "base/random.h"
#include "boost/row_state.h"

namespace boscage {

// A row that trains is shown features fitted without its fold. Any other adds nothing to them, and sees what
// a new row would.
class InnerFolds {
 public:
  static constexpr std::uint8_t kCount = 5;
  static constexpr std::uint8_t kOutside = kCount;

  // Rows with the same `groups` value share a fold. Either array may be null.
  InnerFolds(const Dataset& data, const std::int64_t* groups, const std::uint8_t* roles, RandomKey key);

  const std::vector<std::uint8_t>& of_rows() const { return of_row_; }
  std::uint8_t of(std::size_t row) const { return of_row_[row]; }
  bool has_groups() const { return has_groups_; }

 private:
  std::vector<std::uint8_t> of_row_;
  bool has_groups_;
};

// What the loss asks of each row at some scores: a step of -gradient / Hessian, with a weight of the Hessian
// times the row's own. It stands in for the target, whatever the loss and the offsets.
struct Response {
  std::vector<Gradient> gradients;
  GradientMass mass;  // of the rows that train, on all workers
  // Where the loss refits its leaves: an output, and its target less its score, in the unit of LossShape.
  std::size_t output = 0;
  std::vector<float> residuals{};
};

// One for each output or, past 32 of them, for each of 16 sums of them with random signs.
std::vector<Response> working_responses(Team& team, const Loss& loss, const RowState& rows, RandomKey key);

}  // namespace boscage

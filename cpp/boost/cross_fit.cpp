#include "boost/cross_fit.h"

#include <algorithm>

#include "boost/round_kernels.h"

namespace boscage {

InnerFolds::InnerFolds(const Dataset& data, const std::int64_t* groups, const std::uint8_t* roles,
                       RandomKey key)
    : of_row_(data.rows(), kOutside), has_groups_(groups != nullptr) {
  for (const Block& block : data.blocks()) {
    for (std::size_t at = 0; at < block.rows && !block.is_validation; ++at) {
      const std::size_t row = block.first + at;
      if (role_of(roles, row) == kTrains)
        of_row_[row] = key[groups != nullptr ? groups[row] : block.first_id + at].below(kCount);
    }
  }
}

std::vector<Response> working_responses(Team& team, const Loss& loss, const RowState& rows, RandomKey key) {
  const Dataset& data = loss.data();
  const bool mixes = loss.outputs() > 32;
  std::vector<Response> responses(mixes ? 16 : loss.outputs());
  for (std::size_t at = 0; at < responses.size(); ++at) {
    Response& response = responses[at];
    response.gradients.resize(data.rows());
    response.mass = rows.weigh(team, response.gradients.data(), rows.roles(), [&](std::size_t index, int) {
      const Block& block = data.blocks()[index];
      for (std::size_t output = mixes ? 0 : at; output < (mixes ? loss.outputs() : at + 1); ++output) {
        const float sign = mixes && key[at][output].below(2) == 0 ? -1 : 1;
        BOSCAGE_KERNEL(add_to_sketch)(rows.gradients(output) + block.first, block.rows, sign, false,
                                      response.gradients.data() + block.first);
      }
    });
    if (mixes || !loss.refits_leaves()) continue;
    response.output = at;
    response.residuals.resize(data.rows());
    const double* const targets = loss.targets() + at * data.rows();
    const double unit = rows.shape().units[at];
    std::transform(targets, targets + data.rows(), rows.scores(at), response.residuals.begin(),
                   [&](double target, double score) { return static_cast<float>((target - score) / unit); });
  }
  return responses;
}

}  // namespace boscage

#include "boost/tree_fitter.h"

#include <algorithm>
#include <utility>

#include "base/fixed_point.h"

namespace boscage {
namespace {

// Sums that each thread makes on its own. They are integers, so it does not matter who took which block.
template <class T>
class ThreadSums {
 public:
  ThreadSums(const Team& team, std::size_t size) : size_(size), sums_(team.size()) {}

  T* of(int thread) {
    sums_[thread].resize(size_);
    return sums_[thread].data();
  }

  std::vector<T> total(Communicator& communicator) const {
    std::vector<T> all(size_);
    for (const std::vector<T>& sums : sums_) std::ranges::transform(sums, all, all.begin(), std::plus{});
    communicator.merge(all, std::plus{});
    return all;
  }

 private:
  std::size_t size_;
  std::vector<std::vector<T>> sums_;
};

void set_covers(Tree& tree, const std::vector<std::int64_t>& leaf_weights, const FixedPoint& grid) {
  for (auto node = tree.nodes.rbegin(); node != tree.nodes.rend(); ++node) {
    node->cover = node->is_leaf() ? grid.decode(leaf_weights[node->child])
                                  : tree.nodes[node->child].cover + tree.nodes[node->child + 1].cover;
  }
}

}  // namespace

TreeFitter::TreeFitter(const TrainingSet& set, const BoostSettings& settings, RowState& rows)
    : set_(set), data_(set.data()), settings_(settings), rows_(rows), engine_(set.make_engine()) {
  if (settings.subsample < 1) is_passenger_ = Buffer<std::uint8_t>(data_.rows());
  if (settings.vector_leaves && set.loss().outputs() > 1) {
    sketch_ = Buffer<Gradient>(data_.rows());
    leaf_of_ = Buffer<std::uint32_t>(data_.rows());
  }
}

std::vector<Tree> TreeFitter::fit_round(Team& team, std::int32_t round) {
  const RandomKey key = RandomKey(settings_.seed)[round];
  const std::size_t count = sketch_ ? 1 : set_.loss().outputs();
  std::vector<Tree> trees;
  for (std::size_t output = 0; output < count; ++output) {
    draw_rows(team, key[output][0]);
    GrownTree grown = sketch_ ? grow_vector_tree(team, key[output][1])
                              : grow(team, rows_.gradients(output), rows_.mass(output), key[output][1]);
    grown.tree.round = round;
    grown.tree.output = static_cast<std::int32_t>(output);
    for (double& value : grown.tree.values) value = settings_.learning_rate * set_.loss().temper(value);
    add_to_scores(team, grown, output + 1 == count);
    trees.push_back(std::move(grown.tree));
  }
  return trees;
}

void TreeFitter::draw_rows(Team& team, RandomKey key) {
  if (!is_passenger_) return;
  const std::uint8_t* is_held_out = rows_.is_held_out();
  team.for_each(data_.blocks().size(), [&](std::size_t index, int) {
    const Block& block = data_.blocks()[index];
    BOSCAGE_KERNEL(draw_passengers)(key.bits(), block.first_id, settings_.subsample,
                                    is_held_out != nullptr ? is_held_out + block.first : nullptr, block.rows,
                                    is_passenger_.data() + block.first);
  });
}

RowSource TreeFitter::source_for(const Gradient* gradients, GradientMass mass) const {
  return {gradients, data_.weights(), is_passenger_ ? is_passenger_.data() : rows_.is_held_out(),
          Quantizer(mass, data_.training_rows(), data_.has_whole_weights())};
}

SplitRule TreeFitter::rule_for(const RowSource& source, GradientMass mass) const {
  return {settings_.tree,
          set_.features(),
          source.quantizer,
          set_.loss().gradient_unit(),
          mass.hessian / rows_.training_weight(),
          data_.is_weighted()};
}

GrownTree TreeFitter::grow(Team& team, const Gradient* gradients, GradientMass mass, RandomKey key) {
  const RowSource source = source_for(gradients, mass);
  engine_->set_source(source);
  return grow_tree(team, *engine_, rule_for(source, mass), key);
}

// The splits are chosen for a random projection of the gradients, at the cost of one ordinary tree. Each
// output then takes its own Newton step in those leaves.
GrownTree TreeFitter::grow_vector_tree(Team& team, RandomKey key) {
  const std::size_t outputs = set_.loss().outputs();
  std::vector<float> direction(outputs);
  for (std::size_t output = 0; output < outputs; ++output)
    direction[output] = static_cast<float>(2 * key[0][output].uniform() - 1);
  const GradientMass sketch_mass = rows_.weigh(team, sketch_.data(), [&](std::size_t index, int) {
    const Block& block = data_.blocks()[index];
    for (std::size_t output = 0; output < outputs; ++output) {
      BOSCAGE_KERNEL(add_to_sketch)(rows_.gradients(output) + block.first, block.rows, direction[output],
                                    output == 0, sketch_.data() + block.first);
    }
  });
  GrownTree grown = grow(team, sketch_.data(), sketch_mass, key[1]);

  const std::size_t leaves = grown.tree.values.size();
  const std::uint8_t* is_held_out = rows_.is_held_out();
  ThreadSums<Cell> sums(team, (leaves + 1) * outputs);
  team.for_each(data_.blocks().size(), [&](std::size_t index, int thread) {
    const Block& block = data_.blocks()[index];
    std::uint32_t* const leaf_of = leaf_of_.data() + block.first;
    engine_->label_block(index, grown.leaf_of_node, leaf_of);
    if (block.is_validation) return;
    // Held-out rows go to a spare leaf. Rows that were not sampled count: they make the values less noisy.
    std::uint32_t counted_leaf[kBlockRows];
    for (std::size_t row = 0; row < block.rows; ++row) {
      counted_leaf[row] =
          is_held_out != nullptr && is_held_out[block.first + row] != 0 ? leaves : leaf_of[row];
    }
    for (std::size_t output = 0; output < outputs; ++output) {
      BOSCAGE_KERNEL(sum_by_leaf)(counted_leaf, block.first, block.rows,
                                  source_for(rows_.gradients(output), rows_.mass(output)),
                                  sums.of(thread) + output * (leaves + 1));
    }
  });
  const std::vector<Cell> total = sums.total(data_.communicator());
  grown.tree.width = static_cast<std::int32_t>(outputs);
  grown.tree.values.resize(leaves * outputs);
  for (std::size_t output = 0; output < outputs; ++output) {
    const SplitRule rule = rule_for(source_for(nullptr, rows_.mass(output)), rows_.mass(output));
    for (std::size_t leaf = 0; leaf < leaves; ++leaf) {
      grown.tree.values[leaf * outputs + output] =
          rule.real_value(rule.value(total[output * (leaves + 1) + leaf], {}));
    }
  }
  return grown;
}

void TreeFitter::add_to_scores(Team& team, GrownTree& grown, bool ends_round) {
  Tree& tree = grown.tree;
  const auto width = static_cast<std::size_t>(tree.width);
  const FixedPoint grid(data_.training_weight(), true);
  const std::uint8_t* is_passenger = is_passenger_ ? is_passenger_.data() : rows_.is_held_out();
  ThreadSums<std::int64_t> leaf_weights(team, tree.values.size() / width);
  const auto update = [&](std::size_t index, int thread) {
    const Block& block = data_.blocks()[index];
    std::uint32_t labels[kBlockRows];
    if (!leaf_of_) engine_->label_block(index, grown.leaf_of_node, labels);
    const std::uint32_t* const leaf_of = leaf_of_ ? leaf_of_.data() + block.first : labels;
    for (std::size_t k = 0; k < width; ++k) {
      double* const scores = rows_.scores(tree.output + k) + block.first;
      const double* const values = tree.values.data() + k;
      for (std::size_t row = 0; row < block.rows; ++row) scores[row] += values[leaf_of[row] * width];
    }
    if (data_.weights() == nullptr || block.is_validation) return;
    std::int64_t* const weights = leaf_weights.of(thread);
    for (std::size_t row = 0; row < block.rows; ++row) {
      const std::int64_t counts = is_passenger == nullptr ? 1 : 1 - is_passenger[block.first + row];
      weights[leaf_of[row]] += counts * grid.encode(1, data_.weights()[block.first + row]);
    }
  };
  if (ends_round) {
    rows_.evaluate(team, update);
  } else {
    team.for_each(data_.blocks().size(), update);
  }
  if (data_.is_weighted()) set_covers(tree, leaf_weights.total(data_.communicator()), grid);
}

}  // namespace boscage

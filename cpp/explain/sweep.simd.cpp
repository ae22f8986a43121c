#include "explain/sweep.h"

#include "base/simd.h"

namespace boscage {
namespace {

// An edge's curve holds, at each quadrature point, the probability of reaching it on the way down. On the way
// up that is replaced by the mean score below it. `Points` is 0 for a count known only at run time.
template <int Points>
class Sweeper {
 public:
  explicit Sweeper(const Sweep& sweep) : s_(sweep) {}

  void run() const {
    for (std::size_t row = 0; row < s_.rows; row += kLanes<double>) {
      store(on_path(0) + row, ~Longs{});
      for (int q = 0; q < points(); ++q) store(curve(0) + at(row, q), broadcast<Doubles>(1.0));
    }
    for (const PathSplit* split = s_.splits; split != s_.splits + s_.split_count; ++split) {
      const int depth = split->edge / 2;
      prepare_factors(*split);
      route(*split);
      if (split->subtrees > 0) {
        s_.ancestors[depth] = split;
        descend(*split);
        continue;
      }
      close<0>(*split);
      for (int up = 1; up <= split->closes; ++up) {
        const PathSplit& ancestor = *s_.ancestors[depth - up];
        ancestor.subtrees == 1 ? close<1>(ancestor) : close<2>(ancestor);
      }
    }
  }

 private:
  int points() const { return Points > 0 ? Points : s_.point_count; }
  std::size_t at(std::size_t row, int q) const { return row * points() + q * kLanes<double>; }
  static int first_branch(const PathSplit& split) { return (split.edge | 1) + 1; }

  double* curve(int edge) const { return s_.curves + edge * s_.stride * points(); }
  double* surprises(const PathSplit& split) const { return s_.surprises + split.edge / 2 * s_.stride; }
  // All ones for the rows that follow this edge and every earlier one of its player.
  std::int64_t* on_path(int edge) const { return s_.on_path + edge * s_.stride; }
  // p(t) = share + surprise * pull, and weight * p'(t) = surprise * slope.
  double* pulls(const PathSplit& split) const { return s_.factors + split.edge / 2 * 4 * points(); }
  double* slopes(const PathSplit& split) const { return pulls(split) + points(); }
  // For rows on the path, the derivative of log reach in the probability of the edge's player.
  double* growths(int edge) const { return s_.factors + ((edge / 2 - 1) * 4 + 2 + edge % 2) * points(); }
  double leaf(const PathSplit& split, int branch) const {
    return s_.leaf_values[split.leaves[branch] * s_.width];
  }

  void prepare_factors(const PathSplit& split) const {
    const double prior = split.prior;
    double* __restrict const pull = pulls(split);
    const double* __restrict const point = s_.points;
    const double* __restrict const weight = s_.weights;
    for (int q = 0; q < points(); ++q) {
      const double inverse = 1 / (prior + (1 - prior) * point[q]);
      pull[q] = point[q] * inverse;
      pull[points() + q] = weight[q] * prior * inverse * inverse;
    }
    if (s_.partner_starts == nullptr) return;
    for (int branch = 0; branch < split.subtrees; ++branch) {
      const double part = prior * (branch == 0 ? split.share : 1 - split.share);
      double* const growth = growths(first_branch(split) + branch);
      for (int q = 0; q < points(); ++q) growth[q] = (1 - part) / (part + (1 - part) * point[q]);
    }
  }

  void route(const PathSplit& split) const {
    const std::size_t rows = s_.rows;
    const double* const values = s_.features + split.feature * s_.stride;
    const std::int64_t* const earlier = on_path(split.earlier_edge);
    std::int64_t* const first = on_path(first_branch(split));
    std::int64_t* const second = first + s_.stride;
    double* const surprise = surprises(split);
    const Longs flip = broadcast<Longs>(-std::int64_t{split.right_first});
    const Doubles share = broadcast<Doubles>(split.share);
    const auto record = [&](std::size_t row, Longs goes_left) {
      const Longs present = load<Longs>(earlier + row);
      const Longs takes_first = (goes_left ^ flip) & present;
      store(first + row, takes_first);
      store(second + row, takes_first ^ present);
      store(surprise + row,
            (Doubles)(takes_first & (Longs)broadcast<Doubles>(1.0)) - (Doubles)(present & (Longs)share));
    };
    if (split.categorical) {
      route_categories(*s_.tree, split.node, values, rows, first);
      for (std::size_t row = 0; row < rows; row += kLanes<double>) record(row, load<Longs>(first + row));
      return;
    }
    const Doubles threshold = broadcast<Doubles>(split.threshold);
    const Longs missing_left = broadcast<Longs>(-std::int64_t{split.missing_left});
    for (std::size_t row = 0; row < rows; row += kLanes<double>) {
      const Doubles value = load<Doubles>(values + row);
      record(row, (Longs)(value <= threshold) | ((Longs)(value != value) & missing_left));
    }
  }

  void descend(const PathSplit& split) const {
    const std::size_t rows = s_.rows;
    const double share = split.share;
    const double* __restrict const pull = pulls(split);
    const double* const surprise = surprises(split);
    const double* const reaches = curve(split.edge);
    double* const first = curve(first_branch(split));
    double* const second = curve(first_branch(split) + 1);
    for (std::size_t row = 0; row < rows; row += kLanes<double>) {
      const Doubles lean = load<Doubles>(surprise + row);
      for (int q = 0; q < points(); ++q) {
        const Doubles reach = load<Doubles>(reaches + at(row, q));
        const Doubles part = reach * (share + lean * pull[q]);
        store(first + at(row, q), part);
        store(second + at(row, q), reach - part);
      }
    }
  }

  template <int Subtrees>
  void close(const PathSplit& split) const {
    if (s_.partner_starts == nullptr) return ascend<Subtrees, false>(split);
    ascend<Subtrees, true>(split);
    credit_pairs(split);
  }

  // With `KeepTerms`, the terms of the split's integral are left in its first branch's curve.
  template <int Subtrees, bool KeepTerms>
  void ascend(const PathSplit& split) const {
    const std::size_t rows = s_.rows;
    const double share = split.share;
    const double* __restrict const pull = pulls(split);
    const double* __restrict const slope = slopes(split);
    const double* const surprise = surprises(split);
    double* const own = curve(split.edge);
    double* const first = curve(first_branch(split));
    const double* const second = curve(first_branch(split) + 1);
    double* const credits = s_.credits + split.player * s_.stride;
    const double first_leaf = Subtrees < 1 ? leaf(split, 0) : 0;
    const double second_leaf = Subtrees < 2 ? leaf(split, 1) : 0;
    for (std::size_t row = 0; row < rows; row += kLanes<double>) {
      const Doubles lean = load<Doubles>(surprise + row);
      Doubles integral{};
      for (int q = 0; q < points(); ++q) {
        Doubles term = load<Doubles>(own + at(row, q));
        if constexpr (Subtrees == 0) {
          const double gap = first_leaf - second_leaf;
          term *= slope[q] * gap;
          store(own + at(row, q), (second_leaf + share * gap) + lean * (pull[q] * gap));
        } else {
          const Doubles base =
              Subtrees == 2 ? load<Doubles>(second + at(row, q)) : broadcast<Doubles>(second_leaf);
          const Doubles gap = load<Doubles>(first + at(row, q)) - base;
          term *= slope[q] * gap;
          store(own + at(row, q), base + (share + lean * pull[q]) * gap);
        }
        integral = q == 0 ? term : integral + term;
        if constexpr (KeepTerms) store(first + at(row, q), term * lean);
      }
      store(credits + row, load<Doubles>(credits + row) + lean * integral);
    }
  }

  // A second derivative, in the probability of a player above, multiplies each term by that player's growth.
  // For a row that has left the player's path, the growth is -1 / (1 - t) whoever the player is.
  void credit_pairs(const PathSplit& split) const {
    const std::size_t rows = s_.rows;
    const double* const terms = curve(first_branch(split));
    const auto integrate = [&](std::size_t row, const double* __restrict growth) {
      Doubles sum = load<Doubles>(terms + at(row, 0)) * growth[0];
      for (int q = 1; q < points(); ++q) sum += load<Doubles>(terms + at(row, q)) * growth[q];
      return sum;
    };
    // The split's own factors and surprises are spent, which leaves room for this.
    double* const decay = pulls(split);
    double* const off_path = surprises(split);
    for (int q = 0; q < points(); ++q) decay[q] = 1 / (s_.points[q] - 1);
    for (std::size_t row = 0; row < rows; row += kLanes<double>) store(off_path + row, integrate(row, decay));

    const std::size_t* const range = s_.partner_starts + (&split - s_.splits);
    for (const Partner* partner = s_.partners + range[0]; partner != s_.partners + range[1]; ++partner) {
      const std::int64_t* const present = on_path(partner->edge);
      const double* const growth = growths(partner->edge);
      double* const credits = s_.credits + partner->pair * s_.stride;
      for (std::size_t row = 0; row < rows; row += kLanes<double>) {
        const Longs mask = load<Longs>(present + row);
        const Longs credit = ((Longs)integrate(row, growth) & mask) | (load<Longs>(off_path + row) & ~mask);
        store(credits + row, load<Doubles>(credits + row) + (Doubles)credit);
      }
    }
  }

  const Sweep s_;
};

template <int Points>
void sweep_unrolled(const Sweep& sweep) {
  if constexpr (Points > 0) {
    if (sweep.point_count != Points) return sweep_unrolled<Points - 1>(sweep);
  }
  Sweeper<Points>(sweep).run();
}

}  // namespace

template <Isa>
void sweep_tree(const Sweep& sweep) {
  sweep_unrolled<5>(sweep);
}
BOSCAGE_EMIT_KERNEL(sweep_tree);

}  // namespace boscage

// Adds the values of a group's leaves to the scores.
#include <type_traits>

#include "base/simd_lookup.h"
#include "predict/leaf_codes_simd.h"

namespace boscage {
namespace {

constexpr std::size_t kBandRows = 16;

// Fetches the next group's values, a few cache lines for every few rows. Those of a large forest come from
// far away for every block, and the sums read them in no order that the processor could foresee.
class Fetcher {
 public:
  Fetcher(const TreeBlock& block, const TreeGroup& group)
      : values_(block.values + group.first_fetched),
        end_(group.fetched),
        values_a_row_(group.fetched / (kMaskRows * ((group.width + kSliceValues - 1) / kSliceValues)) + 1) {}

  void fetch_for(std::size_t rows) {
    for (const std::size_t end = lesser(done_ + rows * values_a_row_, end_); done_ < end;
         done_ += kSliceValues)
      __builtin_prefetch(values_ + done_, 0, 2);
  }

 private:
  const double* values_;
  std::size_t done_ = 0, end_, values_a_row_;
};

template <class Code>
struct Leaves {
  alignas(64) Code codes[kMaxGroupTrees][kMaskRows];
  const double* values[kMaxGroupTrees];
  std::size_t trees;
};

// Adds scalar leaves to a band of rows. One load fetches four codes, because loads are the bottleneck.
template <class Code>
inline void add_scalar_band(const Leaves<Code>& leaves, std::size_t row, double* scores,
                            std::size_t outputs) {
  using Word = std::conditional_t<sizeof(Code) == 1, std::uint32_t, std::uint64_t>;
  constexpr int kBits = 8 * sizeof(Code);
  double sums[kBandRows];
  for (std::size_t i = 0; i < kBandRows; ++i) sums[i] = scores[(row + i) * outputs];
  for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
    const double* values = leaves.values[tree];
    for (std::size_t i = 0; i < kBandRows; i += 4) {
      std::uint64_t word = load<Word>(&leaves.codes[tree][row + i]);
      asm("" : "+r"(word));  // g++ would narrow the shifts, and then widen their results.
      sums[i] += values[static_cast<Code>(word)];
      sums[i + 1] += values[static_cast<Code>(word >> kBits)];
      word >>= 2 * kBits;
      asm("" : "+r"(word));
      sums[i + 2] += values[static_cast<Code>(word)];
      sums[i + 3] += values[word >> kBits];
    }
  }
  for (std::size_t i = 0; i < kBandRows; ++i) scores[(row + i) * outputs] = sums[i];
}

template <class Code>
void add_scalars(const Leaves<Code>& leaves, const TreeBlock& block, const TreeGroup& group) {
  Fetcher fetcher(block, group);
  double* const scores = block.scores + group.output;
  std::size_t row = 0;
  for (; row + kBandRows <= block.rows; row += kBandRows) {
    fetcher.fetch_for(kBandRows);
    add_scalar_band(leaves, row, scores, block.outputs);
  }
  for (; row < block.rows; ++row) {
    double sum = scores[row * block.outputs];
    for (std::size_t tree = 0; tree < leaves.trees; ++tree)
      sum += leaves.values[tree][leaves.codes[tree][row]];
    scores[row * block.outputs] = sum;
  }
}

// Adds a slice of `Span` values of each leaf, as vectors of which the last may overlap the one before.
template <int Span, class Code>
void add_slice(const Leaves<Code>& leaves, const TreeBlock& block, double* first_score, int span,
               Fetcher& fetcher) {
  if constexpr (Span > 1) {
    if (span < Span) return add_slice<Span - 1>(leaves, block, first_score, span, fetcher);
  }
  constexpr int kFitting = 1 << (31 - __builtin_clz(Span));
  constexpr int kPartLanes = kFitting < kLanes<double> ? kFitting : kLanes<double>;
  constexpr int kParts = (Span + kPartLanes - 1) / kPartLanes;
  constexpr int kRows = kParts > 2 ? 2 : 4;
  constexpr auto start = [](int part) { return lesser(part * kPartLanes, Span - kPartLanes); };
  using Part = Vector<double, kPartLanes>;
  const std::size_t rows = block.rows;
  const std::size_t outputs = block.outputs;
  for (std::size_t row = 0; row < rows; row += kRows) {
    fetcher.fetch_for(kRows);
    double* scores[kRows];
    Part sums[kRows][kParts];
    for (int i = 0; i < kRows; ++i) {
      scores[i] = first_score + lesser(row + i, rows - 1) * outputs;
      for (int part = 0; part < kParts; ++part) sums[i][part] = load<Part>(scores[i] + start(part));
    }
    for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
      for (int i = 0; i < kRows; ++i) {
        const double* values = leaves.values[tree] + leaves.codes[tree][row + i] * std::size_t{Span};
        for (int part = 0; part < kParts; ++part) sums[i][part] += load<Part>(values + start(part));
      }
    }
    // Backwards, so that the last row overwrites its stand-ins for rows past the end.
    for (int i = kRows - 1; i >= 0; --i) {
      for (int part = 0; part < kParts; ++part) store(scores[i] + start(part), sums[i][part]);
    }
  }
}

template <class Code>
void add_vectors(Leaves<Code>& leaves, const TreeBlock& block, const TreeGroup& group) {
  const PackedTree* const trees = block.trees + group.first_tree;
  Fetcher fetcher(block, group);
  for (int first = 0; first < group.width; first += kSliceValues) {
    for (std::size_t i = 0; i < group.trees; ++i)
      leaves.values[i] = block.values + trees[i].first_value + std::size_t{trees[i].codes} * first;
    add_slice<kSliceValues>(leaves, block, block.scores + group.output + first, group.width - first, fetcher);
  }
}

#if BOSCAGE_VECTOR_BYTES == 64
// Adds scalar leaves whose values fit in a few registers.
template <int Bits>
void add_from_registers(const Leaves<std::uint8_t>& leaves, const TreeBlock& block, const TreeGroup& group) {
  if constexpr (Bits > 4) {
    if (group.code_bits < Bits) return add_from_registers<Bits - 1>(leaves, block, group);
  }
  const std::size_t rows = block.rows;
  const std::size_t outputs = block.outputs;
  double* const scores = block.scores + group.output;
  alignas(64) double sums[kMaskRows + kLanes<double>];
  store(sums + rows, Doubles{});
  if (outputs == 1) {
    __builtin_memcpy(sums, scores, rows * sizeof(double));
  } else {
    for (std::size_t row = 0; row < rows; ++row) sums[row] = scores[row * outputs];
  }
  for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
    alignas(64) double table[1 << Bits];
    for (int i = 0; i < 1 << Bits; i += kLanes<double>)
      store(table + i, load<Doubles>(leaves.values[tree] + i));
    for (std::size_t row = 0; row < rows; row += kLanes<double>) {
      store(sums + row,
            load<Doubles>(sums + row) + look_up<Bits>(table, widen_bytes(leaves.codes[tree] + row)));
    }
  }
  if (outputs == 1) {
    __builtin_memcpy(scores, sums, rows * sizeof(double));
  } else {
    for (std::size_t row = 0; row < rows; ++row) scores[row * outputs] = sums[row];
  }
}
#endif

template <class Code>
void add_group(const TreeBlock& block, const TreeGroup& group) {
  Leaves<Code> leaves;
  leaves.trees = group.trees;
  for (std::size_t i = 0; i < group.trees; ++i) {
    const PackedTree& tree = block.trees[group.first_tree + i];
    find_codes(block, tree, leaves.codes[i]);
    leaves.values[i] = block.values + tree.first_value;
  }
#if BOSCAGE_VECTOR_BYTES == 64
  if constexpr (sizeof(Code) == 1) {
    if (group.width == 1 && group.code_bits <= 6) return add_from_registers<6>(leaves, block, group);
  }
#endif
  group.width == 1 ? add_scalars(leaves, block, group) : add_vectors(leaves, block, group);
}

}  // namespace

template <Isa>
void add_tree_group(const TreeBlock& block, const TreeGroup& group) {
  group.code_bits <= 8 ? add_group<std::uint8_t>(block, group) : add_group<std::uint16_t>(block, group);
}
BOSCAGE_EMIT_KERNEL(add_tree_group);

}  // namespace boscage

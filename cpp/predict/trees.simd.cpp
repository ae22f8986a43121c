// From the answers to each tree's leaf codes, one mask for each bit, and from the codes to the scores.
#include <type_traits>

#include "predict/mask_simd.h"

namespace boscage {
namespace {

inline Mask answer(const RowMask* answers, std::uint32_t question) {
  return get(*reinterpret_cast<const RowMask*>(reinterpret_cast<const char*>(answers) + question));
}

// Writes onward[i] = rows that end in twig i or a later one, and the bits of each row's twig number. Bit b is the
// parity of the multiples of 2^b that the number has reached.
void code_crown(const TreeBlock& block, const PackedTree& tree, RowMask* bits) {
  const std::uint32_t* const questions = block.questions + tree.first_question;
  const Cut* const cuts = block.cuts + tree.first_cut;
  const RowMask* const answers = block.answers;
  RowMask* const onward = block.scratch;
  const std::size_t count = tree.cuts;
  put(onward[0], all_rows());
  put(onward[count + 1], no_rows());
  for (std::size_t i = 0; i < count; ++i) {
    const Cut& cut = cuts[i];
    put(onward[cut.middle], get(onward[cut.high]) | (get(onward[cut.low]) & answer(answers, questions[i])));
  }
  Mask parity = no_rows();
  for (int bit = tree.code_bits - tree.path_bits - 1; bit >= 0; --bit) {
    const std::size_t step = std::size_t{1} << bit;
    for (std::size_t twig = step; twig <= count; twig += 2 * step) parity = parity ^ get(onward[twig]);
    put(bits[bit], parity);
  }
}

template <int Height>
[[gnu::always_inline]] inline void descend(const Mask& here, const std::uint32_t* questions, const RowMask* answers, Mask* bits) {
  const Mask right = here & answer(answers, *questions);
  bits[Height - 1] = bits[Height - 1] | right;
  if constexpr (Height > 1) {
    descend<Height - 1>(here ^ right, questions + 1, answers, bits);
    descend<Height - 1>(right, questions + (1 << (Height - 1)), answers, bits);
  }
}

// Adds the path bits of the twigs of this height and above. A twig never leaves the registers.
template <int Height>
void code_twigs(const TreeBlock& block, const PackedTree& tree, const std::uint32_t* questions, const std::uint16_t* number, RowMask* bits) {
  Mask paths[Height];
  for (int bit = 0; bit < Height; ++bit) paths[bit] = get(bits[bit]);
  for (const std::uint16_t* end = number + tree.twigs[Height - 1]; number != end; ++number) {
    const RowMask* onward = block.scratch + *number;
    descend<Height>(get(onward[0]) ^ get(onward[1]), questions, block.answers, paths);
    questions += (1 << Height) - 1;
  }
  for (int bit = 0; bit < Height; ++bit) put(bits[bit], paths[bit]);
  if constexpr (Height < kMaxTwigHeight) {
    if (Height < tree.path_bits) code_twigs<Height + 1>(block, tree, questions, number, bits);
  }
}

template <class Code>
void find_codes(const TreeBlock& block, const PackedTree& tree, Code* codes) {
  const std::uint32_t* questions = block.questions + tree.first_question;
  RowMask bits[8 * sizeof(Code)];
#pragma GCC unroll 16
  for (RowMask& bit : bits) put(bit, no_rows());
  if (tree.symmetric) {
    for (int bit = 0; bit < tree.code_bits; ++bit) put(bits[bit], answer(block.answers, questions[bit]));
  } else {
    code_crown(block, tree, bits + tree.path_bits);
    code_twigs<1>(block, tree, questions + tree.cuts, block.twig_numbers + tree.first_twig, bits);
  }
  if constexpr (sizeof(Code) == 1) {
    transpose_bits(bits, codes);
  } else {
    std::uint8_t halves[2][kBlockRows];
    transpose_bits(bits, halves[0]);
    transpose_bits(bits + 8, halves[1]);
    for (std::size_t row = 0; row < kBlockRows; ++row) codes[row] = halves[0][row] | halves[1][row] << 8;
  }
}

template <class Code>
struct Leaves {
  alignas(64) Code codes[kMaxGroupTrees][kBlockRows];
  const double* values[kMaxGroupTrees];
  std::size_t trees;
};

// Adds scalar leaves to `Rows` rows. One load fetches several codes, because loads are the bottleneck.
template <int Rows, class Code>
inline void add_scalars(const Leaves<Code>& leaves, std::size_t row, double* scores, std::size_t outputs) {
  constexpr int kPerWord = Rows == 1 ? 1 : 4 / sizeof(Code);
  using Word = std::conditional_t<Rows == 1, Code, std::uint32_t>;
  double sums[Rows];
  for (int i = 0; i < Rows; ++i) sums[i] = scores[(row + i) * outputs];
  for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
    const double* values = leaves.values[tree];
    for (int i = 0; i < Rows; i += kPerWord) {
      const std::uint32_t word = load<Word>(&leaves.codes[tree][row + i]);
      for (int j = 0; j < kPerWord; ++j)
        sums[i + j] += values[static_cast<Code>(word >> (j * 8 * sizeof(Code)))];
    }
  }
  for (int i = 0; i < Rows; ++i) scores[(row + i) * outputs] = sums[i];
}

// Adds `span` values of each leaf, from its value `first`, as two vectors that may overlap.
template <int Lanes, class Code>
void add_vectors(const Leaves<Code>& leaves, const TreeBlock& block, const TreeGroup& group, int first,
                 int span) {
  if constexpr (Lanes > 2) {
    if (span <= Lanes) return add_vectors<Lanes / 2>(leaves, block, group, first, span);
  }
  using Part = Vector<double, Lanes>;
  constexpr int kRows = 4;
  const std::size_t width = group.width;
  const int second = span - Lanes;
  for (std::size_t row = 0; row < block.rows; row += kRows) {
    double* scores[kRows];
    Part sums[kRows][2];
    for (int i = 0; i < kRows; ++i) {
      scores[i] = block.scores + lesser(row + i, block.rows - 1) * block.outputs + group.output + first;
      sums[i][0] = load<Part>(scores[i]);
      sums[i][1] = load<Part>(scores[i] + second);
    }
    for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
      for (int i = 0; i < kRows; ++i) {
        const double* values = leaves.values[tree] + first + leaves.codes[tree][row + i] * width;
        sums[i][0] += load<Part>(values);
        sums[i][1] += load<Part>(values + second);
      }
    }
    // Backwards, so that the last row overwrites its stand-ins for rows past the end.
    for (int i = kRows - 1; i >= 0; --i) {
      store(scores[i], sums[i][0]);
      store(scores[i] + second, sums[i][1]);
    }
  }
}

template <class Code>
void add_group(const TreeBlock& block, const TreeGroup& group) {
  Leaves<Code> leaves;
  leaves.trees = group.trees;
  for (std::size_t i = 0; i < group.trees; ++i) {
    const PackedTree& tree = block.trees[group.first_tree + i];
    find_codes(block, tree, leaves.codes[i]);
    leaves.values[i] = block.values + tree.first_value;
  }
  if (group.width == 1) {
    double* const scores = block.scores + group.output;
    std::size_t row = 0;
    for (; row + 8 <= block.rows; row += 8) add_scalars<8>(leaves, row, scores, block.outputs);
    for (; row < block.rows; ++row) add_scalars<1>(leaves, row, scores, block.outputs);
    return;
  }
  for (int first = 0; first < group.width;) {
    int span = lesser(group.width - first, 2 * kLanes<double>);
    if (group.width - first - span == 1) --span;  // One value is too few for a vector.
    add_vectors<kLanes<double>>(leaves, block, group, first, span);
    first += span;
  }
}

}  // namespace

template <Isa>
void add_tree_group(const TreeBlock& block, const TreeGroup& group) {
  group.code_bits <= 8 ? add_group<std::uint8_t>(block, group) : add_group<std::uint16_t>(block, group);
}
BOSCAGE_EMIT_KERNEL(add_tree_group);

}  // namespace boscage

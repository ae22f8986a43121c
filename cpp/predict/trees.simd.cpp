// From the answers to each tree's leaf codes, one mask for each bit, and from the codes to the scores.
#include <type_traits>

#include "base/simd_lanes.h"
#include "predict/mask_simd.h"

namespace boscage {
namespace {

inline Mask answer(const RowMask* answers, std::uint32_t question) {
  return get(*reinterpret_cast<const RowMask*>(reinterpret_cast<const char*>(answers) + question));
}

// Writes onward[i] = rows that end in twig i or a later one, and the bits of each row's twig number. Bit b is
// the parity of the multiples of 2^b that the number has reached.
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
[[gnu::always_inline]] inline void descend(Words here, const std::uint32_t* questions,
                                           const std::uint8_t* answers, Words* paths) {
  const Words right = here & load<Words>(answers + *questions);
  paths[Height - 1] |= right;
  if constexpr (Height > 1) {
    descend<Height - 1>(here ^ right, questions + 1, answers, paths);
    descend<Height - 1>(right, questions + (1 << (Height - 1)), answers, paths);
  }
}

// Adds the path bits of the twigs of this height and above. A twig never leaves the registers.
template <int Height>
void code_twigs(const TreeBlock& block, const PackedTree& tree, const std::uint32_t* questions,
                const std::uint16_t* number, RowMask* bits) {
  const auto* const answers = reinterpret_cast<const std::uint8_t*>(block.answers);
  const RowMask* const onward = block.scratch;
  for (const std::uint16_t* end = number + tree.twigs[Height - 1]; number != end;
       ++number, questions += (1 << Height) - 1) {
    const RowMask* const bounds = onward + *number;
#pragma GCC unroll 1
    for (std::size_t part = 0; part < kMaskBytes; part += kVectorBytes) {
      Words paths[Height];
      for (int bit = 0; bit < Height; ++bit) paths[bit] = load<Words>(bits[bit].bytes + part);
      descend<Height>(load<Words>(bounds[0].bytes + part) ^ load<Words>(bounds[1].bytes + part), questions,
                      answers + part, paths);
      for (int bit = 0; bit < Height; ++bit) store(bits[bit].bytes + part, paths[bit]);
    }
  }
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
    std::uint8_t halves[2][kMaskRows];
    transpose_bits(bits, halves[0]);
    transpose_bits(bits + 8, halves[1]);
    for (std::size_t row = 0; row < kMaskRows; ++row) codes[row] = halves[0][row] | halves[1][row] << 8;
  }
}

template <class Code>
struct Leaves {
  alignas(64) Code codes[kMaxGroupTrees][kMaskRows];
  const double* values[kMaxGroupTrees];
  std::size_t trees;
};

// Adds scalar leaves to `Rows` rows. One load fetches two codes, because loads are the bottleneck.
template <int Rows, class Code>
inline void add_scalars(const Leaves<Code>& leaves, std::size_t row, double* scores, std::size_t outputs) {
  constexpr int kPerWord = Rows == 1 ? 1 : 2;
  using Word = std::conditional_t<Rows == 1, Code,
                                  std::conditional_t<sizeof(Code) == 1, std::uint16_t, std::uint32_t>>;
  double sums[Rows];
  for (int i = 0; i < Rows; ++i) sums[i] = scores[(row + i) * outputs];
  for (std::size_t tree = 0; tree < leaves.trees; ++tree) {
    const double* values = leaves.values[tree];
    for (int i = 0; i < Rows; i += kPerWord) {
      std::size_t word = load<Word>(&leaves.codes[tree][row + i]);
      asm("" : "+r"(word));  // g++ would narrow the shift, and then widen its result.
      sums[i] += values[static_cast<Code>(word)];
      if constexpr (kPerWord == 2) sums[i + 1] += values[word >> 8 * sizeof(Code)];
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
    Doubles table[1 << (Bits - 3)];
    for (int i = 0; i < 1 << (Bits - 3); ++i)
      table[i] = load<Doubles>(leaves.values[tree] + i * kLanes<double>);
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

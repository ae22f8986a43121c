#include "predict/matrix_kernels.h"

#include "base/simd.h"

namespace boscage {
namespace {

constexpr int even_lane(std::size_t lane) { return 2 * static_cast<int>(lane); }
constexpr int odd_lane(std::size_t lane) { return even_lane(lane) + 1; }

// Takes 16 bytes' worth of rows down a level. Wider vectors would cost more to fill than they save.
template <class T, class Where>
[[gnu::always_inline]] inline void advance(const MatrixWalk<T>& walk, std::ptrdiff_t row,
                                           const Where& step_of) {
  using Step = MatrixStep<T>;
  constexpr int kRows = 16 / sizeof(T);
  using Cells = Vector<T, kRows>;
  using Numbers = Vector<typename Step::Number, kRows>;
  const auto cell = [&](int i) {
    const char* cells = walk.first_row + (row + i) * walk.stride;
    asm("" : "+r"(cells));  // g++ would add the column first, which lengthens the chain of loads.
    return load<T>(cells + walk.columns[step_of(row + i)] * sizeof(T));
  };
  Cells cells;
  Cells steps[2];
  if constexpr (kRows == 4) {
    const auto step = [&](int i) { return load<double>(walk.steps + step_of(row + i)); };
    cells = Cells{cell(0), cell(1), cell(2), cell(3)};
    for (int i = 0; i < 2; ++i) steps[i] = (Cells)Vector<double, 2>{step(2 * i), step(2 * i + 1)};
  } else {
    cells = Cells{cell(0), cell(1)};
    for (int i = 0; i < 2; ++i) steps[i] = load<Cells>(walk.steps + step_of(row + i));
  }
  const auto next = (Numbers)shuffle<odd_lane>(steps[0], steps[1]);
  const Numbers sign = next & Step::kMirrored;
  const auto passes = (Numbers)((Cells)((Numbers)cells ^ sign) <= shuffle<even_lane>(steps[0], steps[1]));
  store(walk.leaves + row, next ^ sign ^ (~passes & 1));
}

template <class T>
void walk_tree(const MatrixWalk<T> walk, std::uint32_t root, int height) {
  constexpr int kRows = 16 / sizeof(T);
  for (std::ptrdiff_t row = 0; row < walk.rows; row += kRows)
    advance(walk, row, [&](std::ptrdiff_t /*row*/) { return root; });
  for (int level = 1; level < height; ++level) {
    for (std::ptrdiff_t row = 0; row < walk.rows; row += kRows)
      advance(walk, row, [&](std::ptrdiff_t at) { return walk.leaves[at]; });
  }
}

}  // namespace

template <Isa>
void walk_floats(const MatrixWalk<float>& walk, std::uint32_t root, int height) {
  walk_tree(walk, root, height);
}
BOSCAGE_EMIT_KERNEL(walk_floats);

template <Isa>
void walk_doubles(const MatrixWalk<double>& walk, std::uint32_t root, int height) {
  walk_tree(walk, root, height);
}
BOSCAGE_EMIT_KERNEL(walk_doubles);

}  // namespace boscage

#include "predict/mask_simd.h"

namespace boscage {

// From the top bit down: a bin reaches the middle of an aligned range if it reaches the range's end, or if it
// reaches its start and has the next bit.
template <Isa>
bool masks_from_bins(const std::uint8_t* bins, int count, RowMask* masks) {
  RowMask bits[8];
  transpose_bits(bins, bits);
  for (int bit = 31 - __builtin_clz(count); bit >= 0; --bit) {
    const int step = 1 << bit;
    const Mask has_bit = get(bits[bit]);
    Mask start = all_rows();
    for (int middle = step; middle <= count; middle += 2 * step) {
      const Mask end = middle + step <= count ? get(masks[middle + step - 1]) : no_rows();
      put(masks[middle - 1], end | (start & has_bit));
      start = end;
    }
  }
  return has_rows(get(masks[count - 1]));
}
BOSCAGE_EMIT_KERNEL(masks_from_bins);

template <Isa>
void masks_from_bits(const std::uint8_t* bytes, RowMask* masks) {
  transpose_bits(bytes, masks);
}
BOSCAGE_EMIT_KERNEL(masks_from_bits);

template <Isa>
bool masks_from_moves(int usual_bin, int count, RowMask* masks) {
  Mask above = get(masks[count - 1]) ^ (count == usual_bin ? all_rows() : no_rows());
  put(masks[count - 1], above);
  const bool last_has_rows = has_rows(above);
  for (int k = count - 2; k >= 0; --k) {
    above = above ^ get(masks[k]) ^ (k + 1 == usual_bin ? all_rows() : no_rows());
    put(masks[k], above);
  }
  return last_has_rows;
}
BOSCAGE_EMIT_KERNEL(masks_from_moves);

template <Isa>
void subtract_masks(const MaskPair* pairs, std::size_t count, const RowMask* masks, RowMask* out) {
  for (std::size_t i = 0; i < count; ++i)
    put(out[i], get(masks[pairs[i].kept]) & ~get(masks[pairs[i].removed]));
}
BOSCAGE_EMIT_KERNEL(subtract_masks);

}  // namespace boscage

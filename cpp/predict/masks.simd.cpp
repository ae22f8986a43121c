#include "base/simd_lookup.h"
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
void masks_from_codes(const double* codes, std::size_t rows, const std::uint8_t* tables, std::size_t count,
                      std::size_t size, RowMask* masks) {
  alignas(64) std::uint32_t places[kMaskRows];
  const auto past = broadcast<Doubles>(lesser(static_cast<double>(size - 2), double{INT32_MAX}));
  for_each_vector<kLanes<double>>(rows, [&](std::size_t row, auto lanes) {
    const auto code = load<Doubles>(codes + row, lanes * sizeof(double));
    const Doubles bounded = code != code ? Doubles{} - 1
                            : code >= 0  ? lesser(code, past)
                                         : past;  // NOLINT(misc-redundant-expression)
    using Places = Vector<std::uint32_t, kLanes<double>>;
    store(places + row, (Places) __builtin_convertvector(bounded, Vector<std::int32_t, kLanes<double>>) + 1);
  });
  for (std::size_t row = rows; row < kMaskRows; ++row) places[row] = 0;
  alignas(64) std::uint8_t bytes[kMaskRows];
  const auto for_each_table = [&](const auto& fill_bytes) {
    for (std::size_t at = 0; at < count; ++at) {
      fill_bytes(tables + at * size);
      transpose_bits(bytes, masks + 8 * at);
    }
  };
  if (kVectorBytes == 16 || size > kMostShuffledPlaces) {
    return for_each_table([&](const std::uint8_t* table) {
#pragma GCC unroll 4
      for (std::size_t row = 0; row < kMaskRows; ++row) bytes[row] = table[places[row]];
    });
  }
  alignas(64) std::uint8_t short_places[kMaskRows];
  for (std::size_t row = 0; row < kMaskRows; ++row) short_places[row] = places[row];
  with_constant<4, 8>(32 - __builtin_clz(size - 1), [&](auto bits) {
    for_each_table([&](const std::uint8_t* table) {
      for (std::size_t row = 0; row < kMaskRows; row += kVectorBytes)
        store(bytes + row, look_up<bits()>(table, load<Bytes>(short_places + row)));
    });
  });
}
BOSCAGE_EMIT_KERNEL(masks_from_codes);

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
void subtract_masks(const MaskDifference* differences, std::size_t count, RowMask* masks) {
  for (const MaskDifference* each = differences; each != differences + count; ++each)
    put(masks[each->result], get(masks[each->kept]) & ~get(masks[each->removed]));
}
BOSCAGE_EMIT_KERNEL(subtract_masks);

}  // namespace boscage

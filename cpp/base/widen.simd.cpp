#include "base/widen.h"

#include "base/simd.h"

namespace boscage {
namespace {

template <class T>
void widen(const char* from, std::ptrdiff_t stride, std::size_t count, double* out) {
  const auto copy = [&](std::ptrdiff_t step) {
    for (std::size_t i = 0; i < count; ++i) {
      T value;
      __builtin_memcpy(&value, from + static_cast<std::ptrdiff_t>(i) * step, sizeof(T));
      out[i] = static_cast<double>(value);
    }
  };
  // A constant step lets the compiler vectorise the contiguous case.
  if (stride == sizeof(T)) {
    copy(sizeof(T));
  } else {
    copy(stride);
  }
}

}  // namespace

template <Isa>
void widen_numbers(Scalar type, const char* from, std::ptrdiff_t stride, std::size_t count, double* out) {
  static constexpr decltype(&widen<float>) kReaders[] = {
      widen<float>,         widen<double>,       widen<std::int8_t>,  widen<std::int16_t>,
      widen<std::int32_t>,  widen<std::int64_t>, widen<std::uint8_t>, widen<std::uint16_t>,
      widen<std::uint32_t>, widen<std::uint64_t>};
  kReaders[static_cast<int>(type)](from, stride, count, out);
}
BOSCAGE_EMIT_KERNEL(widen_numbers);

}  // namespace boscage

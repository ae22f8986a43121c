#include "data/value_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>

#include "base/buffer.h"

namespace boscage {
namespace {

// Bits that order as the doubles do. Adding zero turns -0 into 0.
std::uint64_t ordered_bits(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value + 0.0);
  return bits ^ (bits >> 63 | INT64_MIN);
}

// Sorts items by their high 32 bits, and returns the array that holds the result.
std::uint64_t* radix_sort(std::uint64_t* items, std::uint64_t* spare, std::size_t count) {
  std::array<std::array<std::uint32_t, 256>, 4> starts{};
  for (std::size_t i = 0; i < count; ++i) {
    for (int digit = 0; digit < 4; ++digit) ++starts[digit][items[i] >> (32 + 8 * digit) & 255];
  }
  for (int digit = 0; digit < 4; ++digit) {
    auto& start = starts[digit];
    if (std::ranges::max(start) == count) continue;
    std::exclusive_scan(start.begin(), start.end(), start.begin(), 0U);
    for (std::size_t i = 0; i < count; ++i) spare[start[items[i] >> (32 + 8 * digit) & 255]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

}  // namespace

// A radix sort on the leading bits of each value leaves only short runs for a comparison sort.
std::vector<std::uint32_t> sorted_order(std::span<const double> values) {
  const std::size_t count = values.size();
  const auto is_lower = [&](std::uint32_t a, std::uint32_t b) { return values[a] < values[b]; };
  if (count < 32) {
    std::vector<std::uint32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, is_lower);
    return order;
  }
  std::uint64_t varying = 0;
  for (const double value : values) varying |= ordered_bits(value) ^ ordered_bits(values[0]);
  const int shared_bits = std::min(std::countl_zero(varying), 32);
  const Buffer<std::uint64_t> memory(2 * count);
  for (std::size_t i = 0; i < count; ++i)
    memory[i] = (ordered_bits(values[i]) << shared_bits >> 32 << 32) | i;
  const std::uint64_t* items = radix_sort(memory.data(), memory.data() + count, count);

  std::vector<std::uint32_t> order(items, items + count);
  for (std::size_t first = 0, last = 1; last <= count; ++last) {
    if (last < count && items[last] >> 32 == items[first] >> 32) continue;
    const std::span run(order.data() + first, last - first);
    if (run.size() > 1 && !std::ranges::is_sorted(run, is_lower)) std::ranges::stable_sort(run, is_lower);
    first = last;
  }
  return order;
}

}  // namespace boscage

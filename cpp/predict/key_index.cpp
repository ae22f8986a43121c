#include "predict/key_index.h"

#include <algorithm>
#include <utility>

#include "base/random.h"
#include "base/require.h"

namespace boscage {

KeyIndex::KeyIndex(std::span<const std::int64_t> keys) : keys_(keys) {
  require(keys.size() < 1U << 30, "a feature has too many keys");
  constexpr std::uint64_t kFewCells = 2048;
  std::uint64_t high = 0;
  std::uint64_t low = 0;
  for (const std::uint64_t key : keys) {
    high = std::max(high, (key >> 32) + 1);
    low = std::max(low, (key & UINT32_MAX) + 1);
  }
  if (high + 1 <= std::max<std::uint64_t>(kFewCells, 4 * keys.size()) / (low + 1)) {
    past_high_ = high;
    past_low_ = low;
    grid_.assign((high + 1) * (low + 1), keys.size());
    for (std::uint32_t place = 0; place < keys.size(); ++place) grid_[cell(keys[place])] = place;
    return;
  }
  // In a table that is under half full nearly every seed works.
  for (std::uint32_t place = 0, tries = 0; place < keys.size(); ++tries) {
    seed_ = RandomKey(tries).bits();
    slots_.assign(keys.size() * 5 / 2 + 8, UINT32_MAX);
    for (place = 0; place < keys.size() && insert(place);) ++place;
  }
  std::ranges::replace(slots_, UINT32_MAX, 0);
}

std::uint64_t KeyIndex::hash(std::int64_t key) const {
  std::uint64_t bits = (key ^ seed_) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return bits ^ bits >> 32;
}

// A key takes its slot, and the one that was there moves to its other slot.
bool KeyIndex::insert(std::uint32_t place) {
  constexpr int kMostMoves = 500;
  std::uint32_t at = UINT32_MAX;
  for (int move = 0; move < kMostMoves && place != UINT32_MAX; ++move) {
    const std::uint64_t bits = hash(keys_[place]);
    at = slot(bits, slot(bits, 0) == at ? 1 : 0);
    std::swap(place, slots_[at]);
  }
  return place == UINT32_MAX;
}

void KeyIndex::find(const std::int64_t* wanted, std::size_t count, std::uint32_t* __restrict places) const {
  const auto absent = static_cast<std::uint32_t>(keys_.size());
  if (!grid_.empty()) {
    std::transform(wanted, wanted + count, places, [&](std::int64_t key) { return cell(key); });
    std::transform(places, places + count, places, [&](std::uint32_t at) { return grid_[at]; });
    return;
  }
  // Each loop fetches what the next one reads.
  constexpr std::size_t kChunk = 256;
  std::uint32_t guesses[kChunk][2];
  for (std::size_t done = 0; done < count; done += kChunk) {
    const std::size_t size = std::min(kChunk, count - done);
    for (std::size_t row = 0; row < size; ++row) {
      const std::uint64_t bits = hash(wanted[done + row]);
      for (const int choice : {0, 1}) __builtin_prefetch(&slots_[guesses[row][choice] = slot(bits, choice)]);
    }
    for (std::size_t row = 0; row < size; ++row) {
      for (std::uint32_t& guess : guesses[row]) __builtin_prefetch(&keys_[guess = slots_[guess]]);
    }
    for (std::size_t row = 0; row < size; ++row) {
      const auto checked = [&](std::uint32_t place) {
        return place | -static_cast<std::uint32_t>(keys_[place] != wanted[done + row]);
      };
      // A wrong guess has become all ones.
      places[done + row] = std::min(checked(guesses[row][0]) & checked(guesses[row][1]), absent);
    }
  }
}

}  // namespace boscage

#include "text/tokeniser.h"

#include <algorithm>

#include "base/require.h"
#include "text/characters.h"

namespace boscage {
namespace {

constexpr std::size_t kSecondWord = kWordLength;
constexpr std::size_t kGram = 2 * kWordLength;
constexpr char32_t kGramMark = '_';  // a space to `classify`, and so in no word

const std::array<Character, 128> kAscii = []() noexcept {
  std::array<Character, 128> table{};
  for (char32_t code = 0; code < table.size(); ++code) table[code] = classify(code);
  return table;
}();

std::uint64_t weigh(std::u32string_view characters, std::size_t first_factor) {
  std::uint64_t key = 0;
  for (std::size_t at = 0; at < characters.size(); ++at) key += characters[at] * kFactors[first_factor + at];
  return key;
}

std::uint64_t hash_whole(std::u32string_view characters) {
  std::uint64_t state = 1;
  for (const char32_t code : characters) state = (state ^ code ^ state >> 32) * 0x9e3779b97f4a7c15;
  return RandomKey(state).bits() >> 2;
}

}  // namespace

template <class Unit>
void Tokeniser::split(std::span<const Unit> units) {
  words_.clear();
  folded_.resize(units.size() + 2);
  std::uint32_t size = 0;
  folded_[size++] = ' ';
  CharacterClass before = CharacterClass::space;
  for (const char32_t code : units) {
    const Character character =
        cut_ == Cut::tags
            ? Character{code, code == kTagSeparator ? CharacterClass::space : CharacterClass::letter}
        : code < kAscii.size() ? kAscii[code]
                               : classify(code);
    if (character.type == CharacterClass::space) {
      if (before != CharacterClass::space) folded_[size++] = character.folded;
    } else {
      if (character.type == CharacterClass::alone || before != CharacterClass::letter)
        words_.push_back({size, size});
      folded_[size++] = character.folded;
      if (size - words_.back().begin <= kWordLength || cut_ == Cut::tags) words_.back().end = size;
    }
    before = character.type;
  }
  if (before != CharacterClass::space) folded_[size++] = ' ';
  folded_.resize(size);
}

std::size_t Tokeniser::grams(std::size_t size) const {
  return cut_ == Cut::grams && folded_.size() >= size ? folded_.size() - size + 1 : 0;
}

std::span<const std::uint64_t> Tokeniser::read(const Text& text) {
  require(text.size < INT32_MAX, "a text is too long");
  if (text.width == 1) split(std::span(static_cast<const std::uint8_t*>(text.data), text.size));
  if (text.width == 2) split(std::span(static_cast<const std::uint16_t*>(text.data), text.size));
  if (text.width == 4) split(std::span(static_cast<const std::uint32_t*>(text.data), text.size));
  keys_.clear();
  keys_.reserve(2 * words_.size() + grams(3) + grams(4));
  for (const Word word : words_)
    keys_.push_back(cut_ == Cut::tags ? hash_whole(view(word)) : weigh(view(word), 0));
  for (std::size_t at = 1; at < words_.size() && cut_ != Cut::tags; ++at)
    keys_.push_back(keys_[at - 1] + weigh(view(words_[at]), kSecondWord));
  const std::size_t first_gram = keys_.size();
  for (std::size_t at = 0, end = grams(3); at < end; ++at) keys_.push_back(weigh({&folded_[at], 3}, kGram));
  for (std::size_t at = 0, end = grams(4); at < end; ++at)
    keys_.push_back(keys_[first_gram + at] + folded_[at + 3] * kFactors[kGram + 3]);
  return keys_;
}

std::int32_t Tokeniser::length() const {
  return static_cast<std::int32_t>(cut_ == Cut::tags ? words_.size() : folded_.size() - 1);
}

std::uint64_t Tokeniser::hash() const { return hash_whole({folded_.data(), folded_.size()}); }

std::u32string Tokeniser::spell(std::size_t place) const {
  if (place < words_.size()) return std::u32string(view(words_[place]));
  place -= words_.size();
  if (place + 1 < words_.size())
    return std::u32string(view(words_[place])).append(U" ").append(view(words_[place + 1]));
  place -= words_.size() - 1;
  std::u32string gram(1, kGramMark);
  return place < grams(3) ? gram.append(&folded_[place], 3) : gram.append(&folded_[place - grams(3)], 4);
}

std::uint64_t Tokeniser::key_of(std::u32string_view spelling) const {
  if (cut_ == Cut::tags) return hash_whole(spelling);
  if (spelling.starts_with(kGramMark)) return weigh(spelling.substr(1, 4), kGram);
  const std::size_t space = spelling.find(' ');
  const std::uint64_t first = weigh(spelling.substr(0, std::min(space, kWordLength)), 0);
  return space == spelling.npos ? first : first + weigh(spelling.substr(space + 1, kWordLength), kSecondWord);
}

}  // namespace boscage

// Cuts a text into tokens. interop/_onnx_text.py does the same in a graph.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/random.h"

namespace boscage {

// Code points of 1, 2 or 4 bytes each, as Python holds them.
struct Text {
  const void* data;
  std::size_t size;
  int width;
};

// `words` gives words and pairs of them, `grams` also runs of three and four characters, and `tags` what lies
// between kTagSeparators, as it is.
enum class Cut : std::uint8_t { words, grams, tags };

constexpr char32_t kTagSeparator = 0x1f;
constexpr std::size_t kWordLength = 24;  // the rest of a longer word is not read

// A token's key is the sum of its characters, each times a factor for its place: in a word, then in the
// second word of a pair, then in a gram. No sum passes 2^62.
constexpr auto kFactors = [] {
  std::array<std::uint64_t, 2 * kWordLength + 4> factors{};
  for (std::size_t at = 0; at < factors.size(); ++at) factors[at] = RandomKey(1)[at].bits() >> 29;
  return factors;
}();

class Tokeniser {
 public:
  // A stretch of the folded text.
  struct Word {
    std::uint32_t begin, end;
  };

  explicit Tokeniser(Cut cut) : cut_(cut) {}

  // The keys of the text's tokens, with repeats. What follows describes the text that was read last.
  std::span<const std::uint64_t> read(const Text& text);

  // The number of tags, or of characters with each run of spaces as one.
  std::int32_t length() const;
  std::uint64_t hash() const;

  // The token at this place among the keys: a word or a tag, two words with a space between, or '_' and a
  // gram.
  std::u32string spell(std::size_t place) const;
  // The key of a token that was spelled so.
  std::uint64_t key_of(std::u32string_view spelling) const;

 private:
  template <class Unit>
  void split(std::span<const Unit> units);
  std::u32string_view view(Word word) const { return {folded_.data() + word.begin, word.end - word.begin}; }
  std::size_t grams(std::size_t size) const;

  Cut cut_;
  std::vector<char32_t> folded_;  // begins and ends with a space
  std::vector<Word> words_;
  std::vector<std::uint64_t> keys_;
};

}  // namespace boscage

// The tokens that a model knows of one column, and the way from texts to their bags.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/contents.h"
#include "base/team.h"
#include "text/key_map.h"
#include "text/tokeniser.h"

namespace boscage {

// What fewer rows hold is never stored: it may be someone's name or message.
constexpr std::int64_t kLeastRows = 3;

class Vocabulary {
 public:
  // Tokens are numbered by their place among the spellings.
  Vocabulary(Cut cut, std::span<const std::u32string> spellings);

  // One bag for each text. It leaves `of_row` to the caller.
  Bags read(Team& team, std::span<const Text> texts) const;

 private:
  Bags read_some(std::span<const Text> texts) const;

  Cut cut_;
  std::size_t size_;
  KeyMap<std::int32_t> tokens_;
};

// The spellings of the tokens that several rows share, most common first. `rows` counts each distinct text.
std::vector<std::u32string> common_tokens(Team& team, Cut cut, std::span<const Text> texts,
                                          std::span<const std::int64_t> rows);

}  // namespace boscage

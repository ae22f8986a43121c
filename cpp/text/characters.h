// What a character is to the tokeniser. The tables are our own, so a model reads alike in any locale.
#pragma once

#include <cstdint>

namespace boscage {

// Letters and digits join into words. Symbols, and the characters of scripts without spaces, stand alone.
enum class CharacterClass : std::uint8_t { space, letter, alone };

struct Character {
  char32_t folded;  // in lower case; any space is ' '
  CharacterClass type;
};

Character classify(char32_t code);

}  // namespace boscage

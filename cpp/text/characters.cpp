#include "text/characters.h"

#include <algorithm>
#include <string_view>

namespace boscage {
namespace {

struct Range {
  char32_t first, last;
  CharacterClass type;
};

constexpr auto kSpace = CharacterClass::space;
constexpr auto kAlone = CharacterClass::alone;

// Rising. Any other character beyond ASCII is a letter.
constexpr Range kRanges[] = {
    {0x80, 0xa0, kSpace},     {0xa1, 0xbf, kAlone},
    {0xd7, 0xd7, kAlone},     {0xf7, 0xf7, kAlone},
    {0x589, 0x58a, kSpace},   {0x5be, 0x5be, kSpace},
    {0x60c, 0x60c, kSpace},   {0x61b, 0x61b, kSpace},
    {0x61f, 0x61f, kAlone},   {0x6d4, 0x6d4, kSpace},
    {0x964, 0x965, kSpace},   {0xe00, 0x109f, kAlone},  // Thai, Lao, Tibetan, Myanmar
    {0x1361, 0x1368, kSpace}, {0x1680, 0x1680, kSpace},
    {0x1780, 0x17ff, kAlone},  // Khmer
    {0x1950, 0x1aaf, kAlone},  // Tai
    {0x1b00, 0x1b7f, kAlone},  // Balinese
    {0x2000, 0x200b, kSpace}, {0x200e, 0x202f, kSpace},
    {0x2030, 0x205e, kAlone}, {0x205f, 0x206f, kSpace},
    {0x20a0, 0x2bff, kAlone},  // symbols
    {0x2e00, 0x2fff, kAlone}, {0x3000, 0x3002, kSpace},
    {0x3003, 0xa4cf, kAlone},  // kana, Han, Yi
    {0xa980, 0xa9df, kAlone},  // Javanese
    {0xac00, 0xd7ff, kAlone},  // Hangul syllables, since particles join the word before
    {0xd800, 0xdfff, kSpace}, {0xf900, 0xfaff, kAlone},
    {0xfe00, 0xfe6f, kSpace}, {0xfeff, 0xfeff, kSpace},
    {0xff5f, 0xffff, kAlone}, {0x1f000, 0x3ffff, kAlone},  // emoji, Han
};

// Every `step`th character from `first` to `last` is a capital, whose small letter is `shift` further on.
struct Capitals {
  char32_t first, last, step;
  std::int32_t shift;
};

constexpr Capitals kCapitals[] = {
    {0xc0, 0xde, 1, 32},    {0x100, 0x12e, 2, 1},  {0x130, 0x130, 1, -199}, {0x132, 0x136, 2, 1},
    {0x139, 0x147, 2, 1},   {0x14a, 0x176, 2, 1},  {0x178, 0x178, 1, -121}, {0x179, 0x17d, 2, 1},
    {0x18f, 0x18f, 1, 202}, {0x1a0, 0x1a4, 2, 1},  {0x1af, 0x1af, 1, 1},    {0x1cd, 0x1db, 2, 1},
    {0x1de, 0x1ee, 2, 1},   {0x1f8, 0x21e, 2, 1},  {0x386, 0x386, 1, 38},   {0x388, 0x38a, 1, 37},
    {0x38c, 0x38c, 1, 64},  {0x38e, 0x38f, 1, 63}, {0x391, 0x3ab, 1, 32},   {0x3c2, 0x3c2, 1, 1},
    {0x400, 0x40f, 1, 80},  {0x410, 0x42f, 1, 32}, {0x460, 0x480, 2, 1},    {0x48a, 0x4be, 2, 1},
    {0x4c1, 0x4cd, 2, 1},   {0x4d0, 0x52e, 2, 1},  {0x531, 0x556, 1, 48},   {0x1e00, 0x1e94, 2, 1},
    {0x1ea0, 0x1efe, 2, 1},
};

Character classify_ascii(char32_t code) {
  if (code >= 'A' && code <= 'Z') return {code + ('a' - 'A'), CharacterClass::letter};
  if ((code >= 'a' && code <= 'z') || (code >= '0' && code <= '9')) return {code, CharacterClass::letter};
  constexpr std::u32string_view kSymbols = U"!#$%&*+<=>?@^~";
  return kSymbols.find(code) != kSymbols.npos ? Character{code, kAlone} : Character{' ', kSpace};
}

}  // namespace

Character classify(char32_t code) {
  if (code < 0x80) return classify_ascii(code);
  if (code >= 0xff01 && code <= 0xff5e) return classify_ascii(code - 0xfee0);  // full-width forms
  const auto* const range = std::ranges::lower_bound(kRanges, code, {}, &Range::last);
  if (range != std::end(kRanges) && code >= range->first)
    return {range->type == kSpace ? U' ' : code, range->type};
  const auto* const capitals = std::ranges::lower_bound(kCapitals, code, {}, &Capitals::last);
  const bool is_capital = capitals != std::end(kCapitals) && code >= capitals->first &&
                          (code - capitals->first) % capitals->step == 0;
  return {is_capital ? code + capitals->shift : code, CharacterClass::letter};
}

}  // namespace boscage

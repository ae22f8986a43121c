#include "text/vocabulary.h"

#include <algorithm>
#include <utility>

namespace boscage {
namespace {

constexpr std::size_t kTextsInTask = 512;
constexpr std::size_t kMostTokens = 1 << 17;

struct Count {
  std::uint32_t rows = 0;
  std::uint32_t last_text = 0;  // counted from 1
};

// Calls visit(first text, texts, task, thread).
template <class Visit>
void for_each_task(Team& team, std::size_t texts, const Visit& visit) {
  team.for_each(divide_up(texts, kTextsInTask), [&](std::size_t task, int thread) {
    visit(task * kTextsInTask, std::min(kTextsInTask, texts - task * kTextsInTask), task, thread);
  });
}

KeyMap<Count> count_tokens(Team& team, Cut cut, std::span<const Text> texts,
                           std::span<const std::int64_t> rows) {
  std::vector<KeyMap<Count>> by_thread(team.size());
  for_each_task(team, texts.size(), [&](std::size_t first, std::size_t count, std::size_t, int thread) {
    Tokeniser tokeniser(cut);
    KeyMap<Count>& counts = by_thread[thread];
    for (std::size_t text = first; text < first + count; ++text) {
      if (rows[text] == 0) continue;
      const std::span<const std::uint64_t> keys = tokeniser.read(texts[text]);
      for (const std::uint64_t key : keys) counts.prefetch(key);
      for (const std::uint64_t key : keys) {
        Count& seen = counts[key];
        if (std::exchange(seen.last_text, text + 1) != text + 1) seen.rows += rows[text];
      }
    }
  });
  for (const KeyMap<Count>& counts : std::span(by_thread).subspan(1)) {
    counts.for_each([&](std::uint64_t key, const Count& seen) {
      Count& total = by_thread[0][key];
      total = {total.rows + seen.rows, seen.last_text};
    });
  }
  return std::move(by_thread[0]);
}

}  // namespace

std::vector<std::u32string> common_tokens(Team& team, Cut cut, std::span<const Text> texts,
                                          std::span<const std::int64_t> rows) {
  std::vector<std::pair<std::uint64_t, Count>> common;
  count_tokens(team, cut, texts, rows).for_each([&](std::uint64_t key, const Count& seen) {
    // A token of one text says no more than that text's level does. Tags have no levels.
    const bool is_shared = cut == Cut::tags || seen.rows > rows[seen.last_text - 1];
    if (seen.rows >= kLeastRows && is_shared) common.emplace_back(key, seen);
  });
  std::ranges::sort(common, {}, [](const auto& token) { return std::pair(~token.second.rows, token.first); });
  common.resize(std::min(common.size(), kMostTokens));

  KeyMap<std::size_t> places;
  std::vector<bool> is_example(texts.size());
  for (std::size_t at = 0; at < common.size(); ++at) {
    places[common[at].first] = at;
    is_example[common[at].second.last_text - 1] = true;
  }
  std::vector<std::u32string> spellings(common.size());
  for_each_task(team, texts.size(), [&](std::size_t first, std::size_t count, std::size_t, int) {
    Tokeniser tokeniser(cut);
    for (std::size_t text = first; text < first + count; ++text) {
      if (!is_example[text]) continue;
      const std::span<const std::uint64_t> keys = tokeniser.read(texts[text]);
      for (std::size_t at = 0; at < keys.size(); ++at) {
        const std::size_t* const place = places.find(keys[at]);
        if (place != nullptr && common[*place].second.last_text == text + 1)
          spellings[*place] = tokeniser.spell(at);
      }
    }
  });
  return spellings;
}

Vocabulary::Vocabulary(Cut cut, std::span<const std::u32string> spellings)
    : cut_(cut), size_(spellings.size()) {
  const Tokeniser tokeniser(cut);
  for (std::int32_t token = 0; token < std::ssize(spellings); ++token)
    tokens_[tokeniser.key_of(spellings[token])] = token;
}

Bags Vocabulary::read_some(std::span<const Text> texts) const {
  Bags bags{.vocabulary = size_};
  Tokeniser tokeniser(cut_);
  std::vector<bool> is_in_bag(size_);
  for (const Text& text : texts) {
    const std::span<const std::uint64_t> keys = tokeniser.read(text);
    for (const std::uint64_t key : keys) tokens_.prefetch(key);
    for (const std::uint64_t key : keys) {
      const std::int32_t* const token = tokens_.find(key);
      if (token == nullptr || is_in_bag[*token]) continue;
      is_in_bag[*token] = true;
      bags.tokens.push_back(*token);
    }
    bags.starts.push_back(bags.tokens.size());
    bags.lengths.push_back(tokeniser.length());
    bags.hashes.push_back(tokeniser.hash());
    for (const std::int32_t token : bags[bags.size() - 1]) is_in_bag[token] = false;
  }
  return bags;
}

Bags Vocabulary::read(Team& team, std::span<const Text> texts) const {
  if (texts.size() <= kTextsInTask) return read_some(texts);
  std::vector<Bags> parts(divide_up(texts.size(), kTextsInTask));
  for_each_task(team, texts.size(), [&](std::size_t first, std::size_t count, std::size_t task, int) {
    parts[task] = read_some(texts.subspan(first, count));
  });
  Bags bags{.vocabulary = size_};
  std::size_t tokens = 0;
  for (const Bags& part : parts) tokens += part.tokens.size();
  bags.tokens.reserve(tokens);
  const auto append = [](auto& all, const auto& some) { all.insert(all.end(), some.begin(), some.end()); };
  for (Bags& part : parts) {
    for (const std::size_t end : std::span(part.starts).subspan(1))
      bags.starts.push_back(bags.tokens.size() + end);
    append(bags.tokens, part.tokens);
    append(bags.lengths, part.lengths);
    append(bags.hashes, part.hashes);
    part = {};
  }
  return bags;
}

}  // namespace boscage

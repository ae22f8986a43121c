// The distinct splits of some trees. Each is answered once for a block of rows, however many nodes ask it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bin_search.h"
#include "predict/inputs.h"
#include "predict/kernels.h"

namespace boscage {

// Numbers the distinct splits in the order in which they turn up.
class QuestionList {
 public:
  struct Question {
    double threshold;  // 0 for a category split
    std::span<const std::uint32_t> set;
    std::int32_t feature;
    std::uint8_t missing_left;

    Question(const Tree& tree, const Node& split);
    bool operator==(const Question& other) const;
    std::uint64_t hash() const;
  };

  // Counts from 1, which keeps clear of kNever.
  std::uint32_t number(const Question& question);
  const Question& operator[](std::uint32_t number) const { return questions_[number - 1]; }
  std::uint32_t size() const { return questions_.size(); }

 private:
  std::uint32_t& slot(const Question& question);

  std::vector<Question> questions_;
  // A hash table with linear probing. std::unordered_map would take most of the time that packing takes.
  std::vector<std::uint32_t> slots_;
};

// Answers questions with masks of the rows that go right.
class Answerer {
 public:
  Answerer(Inputs inputs, const QuestionList& list);

  std::size_t mask_count() const { return shared_masks_ + missing_left_.size(); }

  // Where a question's answer is. In a block without missing values, questions that differ only in their
  // missing direction share one mask.
  std::uint32_t place(std::uint32_t question, bool any_missing) const {
    return places_[any_missing ? 1 : 0][question];
  }

  // Answers for `count` rows from row `first`, and returns `any_missing`.
  bool answer(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;

 private:
  // As many of an input's thresholds as byte bins can tell apart. Each has a mask, in which missing values go
  // right, and one more mask has the missing values alone.
  struct Scan {
    std::uint32_t input, first_mask;
    int masks;
    int zero_bin;
    BinSearch search;

    std::uint32_t missing_mask() const { return first_mask + masks - 1; }
  };

  // Eight category splits of one input, with a bit for each in a byte for each code. The first byte is for
  // missing values, and the last for all codes past the sets.
  struct SetTable {
    std::uint32_t input, first_mask;
    std::vector<std::uint8_t> goes_right;
  };

  // `numbers` are one input's questions, by rising threshold.
  void add_scans(std::uint32_t input, std::span<const std::uint32_t> numbers, const QuestionList& list);
  void add_set_tables(std::uint32_t input, std::span<const std::uint32_t> numbers, const QuestionList& list);

  bool answer_columns(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;
  bool answer_sparse_rows(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;
  bool answer_derived(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;
  void answer_sets(const Table& table, std::size_t first, std::size_t count, RowMask* masks) const;

  std::span<const Scan> column_scans() const {
    return {scans_.data(), first_scans_[inputs_.columns().size()]};
  }

  Inputs inputs_;
  std::vector<Scan> scans_;
  std::vector<std::uint32_t> first_scans_;  // for each input, and then the end
  std::vector<SetTable> set_tables_;
  std::vector<MaskPair> missing_left_;
  std::uint32_t shared_masks_ = kNever + 1;  // those of `missing_left_` come after these
  std::vector<std::uint32_t> places_[2];
};

}  // namespace boscage

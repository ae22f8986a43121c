// Makes the inputs that are not plain numeric columns, for a block of rows. What several need is done once.
#pragma once

#include <functional>
#include <vector>

#include "model/features/keyed.h"
#include "predict/inputs.h"
#include "predict/kernels.h"
#include "predict/key_index.h"

namespace boscage {

// The doubles from one column of a block to the next. The odd length avoids cache aliasing.
constexpr std::size_t kBlockLine = kMaskRows + 16;

class FeatureReader {
 public:
  using Visit = std::function<void(std::uint32_t input, const double* values)>;

  explicit FeatureReader(const Inputs& inputs);

  std::size_t scratch_doubles() const { return operands_.size() * kBlockLine; }

  // Shows `visit` each input's values in `count` rows, at most kMaskRows, from row `first`.
  void read(const Table& table, std::size_t first, std::size_t count, double* scratch,
            const Visit& visit) const;

 private:
  // The features that find each row's key at the same place.
  struct Lookups {
    struct Member {
      std::uint32_t input;
      std::vector<double> values;  // by place
    };
    const KeyedType* type;
    const Feature* lead;
    KeyIndex index;
    std::vector<Member> members{};
  };

  std::vector<std::uint32_t> operands_;                        // the columns that arithmetic reads
  std::vector<std::pair<std::uint32_t, Feature>> arithmetic_;  // with places in `operands_` as their columns
  std::vector<Lookups> lookups_;
  std::vector<std::pair<std::uint32_t, const Feature*>> others_;
};

}  // namespace boscage

// The features as bytes. Each is stored twice: by row to sum histograms, and by column to partition nodes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/bin_search.h"
#include "base/buffer.h"
#include "data/bin_edges.h"
#include "data/stretches.h"

namespace boscage {

struct BinnedFeature : BinEdges {
  std::size_t first_bin = 0;  // within a node's histogram
  std::size_t panel = 0;
  std::size_t slot = 0;  // within the panel
  std::size_t bundle = 0;
  std::uint8_t zero_bin = 0;  // which a sparse panel leaves out

  // In a bundle the bin of missing values takes no room if there are none.
  std::size_t first_digit_bin() const { return has_missing ? 0 : 1; }
  std::size_t digits() const { return bins() - first_digit_bin(); }
};

// The entries of one block of a sparse panel.
struct SparseBlock {
  static constexpr std::size_t kSpareEntries = 64;  // after `row_bins`, for copies of a fixed size

  std::vector<std::uint32_t> row_starts;
  Buffer<std::uint16_t> row_bins;  // counted from the panel's first bin
  std::vector<std::uint32_t> column_starts;
  std::vector<std::uint16_t> rows;
  std::vector<std::uint8_t> bins;
};

// What the loops over a sparse panel's many features need to know of each, in few bytes.
struct SparseSlot {
  std::uint16_t first_bin;  // within the panel
  std::uint16_t bins;
  std::uint8_t zero_bin;
  bool is_split_by_sets;
};

// Features whose histograms are summed in one pass over the rows.
struct Panel {
  static constexpr std::size_t kMaxDenseFeatures = 32;
  static constexpr std::size_t kMaxSparseBins = 32768;

  bool is_sparse = false;
  std::vector<std::int32_t> features{};
  std::size_t total_bins = 0;
  double entries_per_row = 0;

  std::size_t row_stride = 0;
  Buffer<std::uint8_t> by_row{};
  Buffer<std::uint8_t> by_column{};
  // Runs of features with few bins, as the digits of one byte, the first lowest: one addition serves them
  // all. Bundle b has the slots from bundle_starts[b] to [b + 1]. There is no `by_bundle` if little would be
  // saved.
  std::vector<std::size_t> bundle_starts{};
  std::size_t bundle_stride = 0;
  Buffer<std::uint8_t> by_bundle{};

  std::vector<SparseBlock> blocks{};
  std::vector<std::uint16_t> slot_of_bin{};
  std::vector<SparseSlot> slots{};
  std::size_t slots_before = 0;  // in earlier sparse panels
};

class BinnedMatrix;

// Where another matrix of the same rows holds a feature already. `matrix` is null if none does.
struct KnownBins {
  const BinnedMatrix* matrix = nullptr;
  std::int32_t feature = 0;
  const BinEdges* edges = nullptr;  // if only these are known
};

// Columns that are mostly zero go into sparse panels, however the table held them. The model is the same.
class BinnedMatrix {
 public:
  BinnedMatrix(Team& team, const Dataset& data, const std::vector<TrainingFeature>& features, int max_bins);

  // Appends features, in panels of their own. A copy of the matrix shares the panels that it had.
  // `known` is by feature, or empty.
  void add(Team& team, const std::vector<TrainingFeature>& features, std::span<const KnownBins> known = {});

  const BinnedFeature& feature(std::int32_t index) const { return features_[index]; }
  std::size_t feature_count() const { return features_.size(); }
  const std::vector<std::int32_t>& usable_features() const { return usable_; }
  const std::vector<std::shared_ptr<const Panel>>& panels() const { return panels_; }
  std::size_t total_bins() const { return total_bins_; }
  std::size_t sparse_features() const { return sparse_features_; }
  bool has_sparse_panels() const { return sparse_features_ > 0; }

  // A feature's bin for each row of a block. A sparse one is spread out in `scratch`; a dense one runs on.
  const std::uint8_t* column(std::int32_t feature, std::size_t block, std::uint8_t* scratch) const;

 private:
  // Where the values of added features come from. The first of them is `first` in the matrix.
  struct Sources {
    const std::vector<TrainingFeature>& features;
    std::span<const KnownBins> known;
    std::int32_t first;
    std::vector<std::optional<BinSearch>> searches;

    bool is_known(std::size_t at) const { return !known.empty() && known[at].matrix != nullptr; }
  };

  std::vector<BinEdges> edges_of(Team& team, const Sources& sources) const;
  std::vector<Panel> lay_out_panels(std::span<const std::int32_t> added, const Sources& sources);
  void place(std::int32_t index, Panel& panel, std::size_t panel_index, std::size_t room);
  void lay_out_bundles(Panel& panel);
  void fill_bundles(const Panel& panel, const Block& block) const;
  void fill_dense(const Panel& panel, std::size_t index, const Sources& sources) const;
  void fill_sparse(Panel& panel, const Stretch& stretch, const Sources& sources) const;

  const Dataset& data_;
  int max_bins_;
  std::vector<BinnedFeature> features_;
  std::vector<std::int32_t> usable_;
  std::vector<std::shared_ptr<const Panel>> panels_;
  std::size_t sparse_features_ = 0;
  std::size_t total_bins_ = 0;
};

}  // namespace boscage

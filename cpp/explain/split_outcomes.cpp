#include "explain/split_outcomes.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "explain/interventional.h"

namespace boscage {
namespace {

BackgroundMask left_mask(const Tree& tree, const Node& node, std::span<const double> values) {
  std::uint64_t words[2] = {};
  for (std::size_t at = 0; at < values.size(); ++at)
    words[at / 64] |= std::uint64_t{tree.goes_left(node, values[at])} << at % 64;
  return BackgroundMask{words[1]} << 64 | words[0];
}

}  // namespace

Players::Players(const Forest& forest) {
  std::map<std::vector<std::int32_t>, std::int32_t> numbers;
  for (const Feature& feature : forest.features()) {
    std::vector<std::int32_t> columns = feature.distinct_columns();
    if (columns.size() > kMaxMixedColumns) {
      const auto [entry, is_new] = numbers.emplace(columns, forest.columns() + wide_columns.size());
      if (is_new) wide_columns.push_back(columns);
      columns = {entry->second};
    }
    of_feature.push_back(std::move(columns));
  }
}

SplitOutcomes::SplitOutcomes(const Forest& forest, const Players& players, RowRange rows, RowRange background)
    : forest_(forest), players_(players), rows_(rows), background_(background) {
  mix_.rows = background.count;
  mix_.columns = forest.columns();
}

void SplitOutcomes::find(const Tree& tree) {
  // The nodes of a level of a symmetric tree all ask the same, and share one outcome.
  std::map<std::tuple<double, std::int32_t, std::int32_t, std::uint8_t>, std::size_t> known;
  std::vector<std::int32_t> splits, distinct;
  for (std::int32_t node = 0; node < std::ssize(tree.nodes); ++node) {
    if (!tree.nodes[node].is_leaf()) splits.push_back(node);
  }
  const auto feature_of = [&](std::int32_t node) { return tree.nodes[node].feature; };
  std::ranges::sort(splits, {}, feature_of);
  of_node_.resize(tree.nodes.size());
  outcomes_.resize(std::max(outcomes_.size(), splits.size()));
  for (std::size_t at = 0; at < splits.size(); ++at) {
    const Node& node = tree.nodes[splits[at]];
    const auto [entry, is_new] = known.emplace(std::tuple(node.set_words > 0 ? 0 : node.threshold,
                                                          node.set_start, node.set_words, node.missing_left),
                                               at);
    of_node_[splits[at]] = entry->second;
    if (is_new) distinct.push_back(splits[at]);
    if (at + 1 < splits.size() && feature_of(splits[at + 1]) == node.feature) continue;
    const std::vector<std::int32_t>& players = players_.of_feature[node.feature];
    for (const std::int32_t each : distinct) outcomes_[of_node_[each]].players = players;
    players.size() == 1 ? find_unmixed(tree, distinct) : find_mixed(tree, distinct);
    known.clear();
    distinct.clear();
  }
}

// All of `nodes` split on one feature.
void SplitOutcomes::find_unmixed(const Tree& tree, std::span<const std::int32_t> nodes) {
  const Feature& feature = forest_.features()[tree.nodes[nodes[0]].feature];
  values_.resize(rows_.count + background_.count);
  feature.read(rows_.table, rows_.first, rows_.count, values_.data());
  feature.read(background_.table, background_.first, background_.count, values_.data() + rows_.count);
  for (const std::int32_t index : nodes) {
    const Node node = tree.nodes[index];
    SplitOutcome& outcome = outcomes_[of_node_[index]];
    outcome.background_left = left_mask(tree, node, std::span(values_).subspan(rows_.count));
    outcome.row_left.resize(rows_.count);
    std::ranges::transform(std::span(values_).first(rows_.count), outcome.row_left.begin(),
                           [&](double value) { return tree.goes_left(node, value); });
  }
}

void SplitOutcomes::find_mixed(const Tree& tree, std::span<const std::int32_t> nodes) {
  const Feature& feature = forest_.features()[tree.nodes[nodes[0]].feature];
  const std::span<const std::int32_t> columns = outcomes_[of_node_[nodes[0]]].players;
  const std::size_t subsets = std::size_t{1} << columns.size(), line = rows_.count + background_.count;
  cells_.resize(columns.size() * line);
  for (std::size_t at = 0; at < columns.size(); ++at) {
    rows_.table.read(columns[at], rows_.first, rows_.count, &cells_[at * line]);
    background_.table.read(columns[at], background_.first, background_.count,
                           &cells_[at * line + rows_.count]);
  }
  for (const std::int32_t node : nodes) outcomes_[of_node_[node]].mixes_left.resize(rows_.count * subsets);
  mix_.dense.resize(mix_.columns);
  values_.resize(background_.count);
  for (std::size_t mix = 0; mix < rows_.count * subsets; ++mix) {
    const std::size_t row = mix / subsets, subset = mix % subsets;
    if (subset == 0 && row > 0) {
      for (const std::int32_t node : nodes)
        outcomes_[of_node_[node]].mixes_left[mix] = outcomes_[of_node_[node]].mixes_left[0];
      continue;
    }
    for (std::size_t at = 0; at < columns.size(); ++at) {
      // Without a stride, the row's cell stands in every background row.
      const bool is_own = (subset >> at & 1) != 0;
      mix_.dense[columns[at]] = {
          reinterpret_cast<const char*>(&cells_[at * line + (is_own ? row : rows_.count)]),
          is_own ? 0 : std::ptrdiff_t{sizeof(double)}};
    }
    const bool is_whole_row = subset == subsets - 1;
    const std::span values = std::span(values_).first(is_whole_row ? 1 : background_.count);
    feature.read(mix_, 0, values.size(), values.data());
    for (const std::int32_t node : nodes) {
      const BackgroundMask left = left_mask(tree, tree.nodes[node], values);
      outcomes_[of_node_[node]].mixes_left[mix] = is_whole_row ? -left : left;
    }
  }
}

}  // namespace boscage

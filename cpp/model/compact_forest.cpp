#include "model/compact_forest.h"

#include <algorithm>
#include <bit>
#include <map>
#include <type_traits>
#include <utility>

#include "base/require.h"

namespace boscage {
namespace {

constexpr const char* kMismatch = "the model's arrays do not match in size";

enum NodeFlag : std::uint8_t { kIsSplit = 1, kMissingLeft = 2, kHasSet = 4, kRepeats = 8 };

// One walk over a forest serves both ways. `code` appends a value to an array that is Owned, and takes it
// from the front of one that is Viewed.
template <class Bits, class T>
void code(Owned<Bits>& array, T& value, T guess = {}) {
  array.push_back(std::bit_cast<Bits>(value) ^ std::bit_cast<Bits>(guess));
}

template <class Bits, class T>
void code(Viewed<Bits>& array, T& value, T guess = {}) {
  if (array.empty()) require(false, kMismatch);
  value = std::bit_cast<T>(static_cast<Bits>(array.front() ^ std::bit_cast<Bits>(guess)));
  array = array.subspan(1);
}

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

template <template <class> class Items>
class Coder {
 public:
  static constexpr bool kReads = std::is_same_v<Items<char>, Viewed<char>>;

  explicit Coder(CompactForest<Items>& arrays) : a_(arrays) {}

  void code_forest(std::uint32_t& columns, Link& link, std::vector<double>& base_scores,
                   std::vector<Feature>& features, std::vector<Tree>& trees) {
    code(a_.sizes, columns);
    code(a_.link, link);
    code_run(a_.sizes, a_.base_scores, base_scores);
    code_size(a_.sizes, features, a_.feature_fallbacks.size());
    code_features(features);
    code_thresholds(features.size(), trees);
    code_size(a_.sizes, trees, a_.tree_fields.size() / 4);
    std::int32_t round = 0;
    for (Tree& tree : trees) {
      code(a_.tree_fields, tree.round, round);
      round = tree.round;
      code_tree(tree);
    }
  }

 private:
  // `most` is how many items the arrays that are left to read could fill.
  static void code_size(auto& sizes, auto& items, std::size_t most) {
    require(items.size() <= UINT32_MAX, "a part of the model is too large to save");
    auto size = static_cast<std::uint32_t>(items.size());
    code(sizes, size);
    require(!kReads || size <= most, kMismatch);
    items.resize(size);
  }

  static void code_run(auto& sizes, auto& array, auto& items) {
    code_size(sizes, items, array.size());
    for (auto& item : items) code(array, item);
  }

  static void code_rising(auto& array, auto& items) {
    for (std::size_t at = 0; at < items.size(); ++at) code(array, items[at], at > 0 ? items[at - 1] : 0);
  }

  // Features of the same columns often know the same keys or words.
  void code_features(std::vector<Feature>& features) {
    using Likeness = std::tuple<std::vector<std::int32_t>, std::size_t, std::size_t>;
    std::map<Likeness, const Feature*> last_alike;
    for (Feature& feature : features) {
      code(a_.feature_kinds, feature.kind);
      code(a_.feature_fallbacks, feature.fallback);
      code_run(a_.feature_sizes, a_.feature_columns, feature.columns);
      code_run(a_.feature_sizes, a_.feature_values, feature.values);
      auto& keys = feature.keys;
      auto& text = feature.text;
      code_size(a_.feature_sizes, keys, a_.feature_keys.size());
      code_size(a_.feature_sizes, text, a_.feature_text.size());
      const Feature* alike = std::exchange(last_alike[{feature.columns, keys.size(), text.size()}], &feature);
      if (alike == nullptr) {
        code_rising(a_.feature_keys, keys);
      } else {
        for (std::size_t at = 0; at < keys.size(); ++at) code(a_.feature_keys, keys[at], alike->keys[at]);
      }
      for (std::size_t at = 0; at < text.size(); ++at)
        code(a_.feature_text, text[at], alike == nullptr ? '\0' : alike->text[at]);
    }
  }

  // Each is written once, and splits refer to it by its place among those of its feature.
  void code_thresholds(std::size_t features, const std::vector<Tree>& trees) {
    thresholds_.resize(features);
    for (const Tree& tree : trees) {
      Node last;
      for (const Node& node : tree.nodes) {
        if (node.is_leaf() || repeats(node, last)) continue;
        thresholds_[node.feature].push_back(bits_of(node.threshold));
        last = node;
      }
    }
    for (std::vector<std::uint64_t>& thresholds : thresholds_) {
      std::ranges::sort(thresholds);
      thresholds.erase(std::unique(thresholds.begin(), thresholds.end()), thresholds.end());
      code_size(a_.feature_sizes, thresholds, a_.thresholds.size());
      code_rising(a_.thresholds, thresholds);
    }
  }

  // A level of a symmetric tree is one split that repeats.
  static bool repeats(const Node& node, const Node& last) {
    return node.feature == last.feature && bits_of(node.threshold) == bits_of(last.threshold);
  }

  static std::uint8_t flags_of(const Node& node, const Node& last) {
    if (node.is_leaf()) return 0;
    return kIsSplit | (node.missing_left != 0 ? kMissingLeft : 0) | (node.set_words > 0 ? kHasSet : 0) |
           (repeats(node, last) ? kRepeats : 0);
  }

  void code_tree(Tree& tree) {
    code(a_.tree_fields, tree.output);
    code(a_.tree_fields, tree.width);
    code_run(a_.tree_fields, a_.sets, tree.sets);
    code_run(a_.tree_fields, a_.leaf_values, tree.values);
    require(tree.width > 0 && std::ssize(tree.values) >= tree.width, kMismatch);
    tree.nodes.resize(tree.values.size() / tree.width * 2 - 1);

    // The guesses are right for nodes, leaves and sets that are numbered breadth first.
    std::uint32_t splits = 0;
    std::uint32_t leaves = 0;
    Node last;
    Node last_with_set;
    for (Node& node : tree.nodes) {
      std::uint8_t flags = flags_of(node, last);
      code(a_.node_flags, flags);
      if ((flags & kIsSplit) == 0) {
        code(a_.node_children, node.child, static_cast<std::int32_t>(leaves++));
        code(a_.leaf_covers, node.cover);
        continue;
      }
      code(a_.node_children, node.child, static_cast<std::int32_t>(2 * splits++ + 1));
      code(a_.split_gains, node.gain);
      if ((flags & kRepeats) == 0) code_condition(node, last);
      node.feature = last.feature;
      node.threshold = last.threshold;
      node.missing_left = (flags & kMissingLeft) != 0 ? 1 : 0;
      if ((flags & kHasSet) != 0) {
        const auto end = std::int64_t{last_with_set.set_start} + last_with_set.set_words;
        code(a_.split_sets, node.set_start, static_cast<std::int32_t>(end));
        code(a_.split_sets, node.set_words, last_with_set.set_words);
        last_with_set = node;
      }
    }
    code_split_covers(tree.nodes);
  }

  // Leaves the feature and the threshold in `coded`.
  void code_condition(const Node& node, Node& coded) {
    coded.feature = node.feature;
    code(a_.split_features, coded.feature);
    require(coded.feature >= 0 && coded.feature < std::ssize(thresholds_),
            "a node splits on a feature that does not exist");
    const std::vector<std::uint64_t>& thresholds = thresholds_[coded.feature];
    std::uint32_t place = 0;
    if (!kReads) place = std::ranges::lower_bound(thresholds, bits_of(node.threshold)) - thresholds.begin();
    code(a_.split_thresholds, place);
    require(place < thresholds.size(), "a node's split is malformed");
    coded.threshold = std::bit_cast<double>(thresholds[place]);
  }

  void code_split_covers(std::vector<Node>& nodes) {
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      if (node->is_leaf()) continue;
      require(node->child > 0 && node->child < std::ssize(nodes) - 1, "a node's children are out of place");
      code(a_.split_covers, node->cover, nodes[node->child].cover + nodes[node->child + 1].cover);
    }
  }

  CompactForest<Items>& a_;
  std::vector<std::vector<std::uint64_t>> thresholds_;  // by feature, as rising bits
};

// What a Forest is made from.
struct Parts {
  std::uint32_t columns = 0;
  Link link = Link::identity;
  std::vector<double> base_scores{};
  std::vector<Feature> features{};
  std::vector<Tree> trees{};

  template <template <class> class Items>
  void code(CompactForest<Items>& arrays) {
    Coder<Items>(arrays).code_forest(columns, link, base_scores, features, trees);
  }
};

}  // namespace

CompactForest<Owned> compact(const Forest& forest) {
  CompactForest<Owned> arrays;
  Parts{static_cast<std::uint32_t>(forest.columns()), forest.link(), forest.base_scores(), forest.features(),
        forest.trees()}
      .code(arrays);
  return arrays;
}

Forest expand(CompactForest<Viewed> arrays) {
  Parts parts;
  parts.code(arrays);
  arrays.for_each([](const char*, const auto& unread) { require(unread.empty(), kMismatch); });
  return {parts.columns, std::move(parts.features), std::move(parts.trees), std::move(parts.base_scores),
          parts.link};
}

}  // namespace boscage

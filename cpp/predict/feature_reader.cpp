#include "predict/feature_reader.h"

#include <algorithm>
#include <map>

namespace boscage {

static_assert(kMaskRows <= KeyedType::kMostRows);

FeatureReader::FeatureReader(const Inputs& inputs) {
  RankedSet operands;
  std::map<std::vector<std::int32_t>, std::size_t> last_lookups;  // by columns
  for (std::uint32_t input = inputs.columns().size(); input < inputs.size(); ++input) {
    const Feature& feature = inputs.other(input);
    const auto* const keyed = dynamic_cast<const KeyedType*>(&feature.type());
    if (feature.type().combines_numbers()) {
      for (const std::int32_t column : feature.columns) operands.insert(column);
      arithmetic_.emplace_back(input, feature);
    } else if (keyed != nullptr) {
      const auto agrees = [&](const Feature& other) {
        return other.kind == feature.kind && other.keys == feature.keys &&
               std::ranges::equal(keyed->key_settings(other), keyed->key_settings(feature));
      };
      std::size_t& at = last_lookups.try_emplace(feature.columns, SIZE_MAX).first->second;
      if (at == SIZE_MAX || !agrees(*lookups_[at].lead)) {
        at = lookups_.size();
        lookups_.push_back({keyed, &feature, KeyIndex(feature.keys)});
      }
      std::vector<double> values(feature.keys.size() + 1);
      for (std::size_t place = 0; place < values.size(); ++place)
        values[place] = keyed->value_at(feature, place);
      lookups_[at].members.push_back({input, std::move(values)});
    } else {
      others_.emplace_back(input, &feature);
    }
  }
  operands_ = operands.seal();
  for (auto& [input, feature] : arithmetic_) {
    for (std::int32_t& column : feature.columns) column = static_cast<std::int32_t>(operands.ranks()[column]);
  }
}

void FeatureReader::read(const Table& table, std::size_t first, std::size_t count, double* scratch,
                         const Visit& visit) const {
  alignas(64) double values[kMaskRows];
  Table block{.rows = count, .columns = operands_.size(), .dense = {}, .sparse = {}};
  block.dense.reserve(block.columns);
  for (const std::uint32_t column : operands_) {
    table.read(column, first, count, scratch);
    block.dense.push_back({reinterpret_cast<const char*>(scratch), sizeof(double)});
    scratch += kBlockLine;
  }
  for (const auto& [input, feature] : arithmetic_) {
    feature.read(block, 0, count, values);
    visit(input, values);
  }
  for (const Lookups& lookups : lookups_) {
    std::int64_t keys[kMaskRows];
    std::uint32_t places[kMaskRows];
    lookups.type->read_keys(*lookups.lead, table, first, count, keys);
    lookups.index.find(keys, count, places);
    for (const Lookups::Member& member : lookups.members) {
      for (std::size_t row = 0; row < count; ++row) values[row] = member.values[places[row]];
      visit(member.input, values);
    }
  }
  for (const auto& [input, feature] : others_) {
    feature->read(table, first, count, values);
    visit(input, values);
  }
}

}  // namespace boscage

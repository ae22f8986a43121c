// A feature that makes a key of each row, and looks for it among its rising `keys`.
#pragma once

#include "model/features/feature_type.h"

namespace boscage {

// A table's values end with one for each key. These are the ones before them.
inline std::span<const double> settings_of(const Feature& feature) {
  return std::span(feature.values).first(feature.values.size() - feature.keys.size());
}

class KeyedType : public FeatureType {
 public:
  static constexpr std::size_t kMostRows = 512;

  // Writes the keys of `count` rows, at most kMostRows, from row `first`.
  virtual void read_keys(const Feature&, const Table&, std::size_t first, std::size_t count,
                         std::int64_t* keys) const = 0;

  // The values that bear on the keys. Features of one kind that agree in these and in their columns make the
  // same keys.
  virtual std::span<const double> key_settings(const Feature& feature) const { return settings_of(feature); }

  // The value for the key at this place. The place after the last stands for all other keys.
  virtual double value_at(const Feature& feature, std::size_t place) const {
    return place < feature.keys.size() ? feature.values[settings_of(feature).size() + place]
                                       : feature.fallback;
  }

  void read(const Feature& feature, const Table& table, std::size_t first, std::size_t count,
            double* out) const override {
    std::int64_t keys[kMostRows];
    for (std::size_t done = 0; done < count; done += kMostRows) {
      const std::size_t size = std::min(kMostRows, count - done);
      read_keys(feature, table, first + done, size, keys);
      // A binary search of all rows in step, so that none waits for another.
      const std::span<const std::int64_t> known = feature.keys;
      std::uint32_t places[kMostRows]{};
      for (std::size_t left = known.size(); left > 1; left -= left / 2) {
        for (std::size_t row = 0; row < size; ++row)
          places[row] += static_cast<std::uint32_t>(known[places[row] + left / 2] <= keys[row]) * (left / 2);
      }
      for (std::size_t row = 0; row < size; ++row) {
        const bool is_known = !known.empty() && known[places[row]] == keys[row];
        out[done + row] = value_at(feature, is_known ? places[row] : known.size());
      }
    }
  }

 protected:
  ~KeyedType() = default;
};

}  // namespace boscage

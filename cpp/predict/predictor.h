// Prediction with the bits of predict/reference.h.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/table.h"
#include "model/forest.h"

namespace boscage {

// Many threads may use one predictor at once. Scores are rows x outputs.
class Predictor {
 public:
  explicit Predictor(std::shared_ptr<const Forest> forest);
  ~Predictor();

  const Forest& forest() const { return *forest_; }

  void predict(const Table& table, int threads, bool inverse_link, double* scores) const;

  // Adds the trees of rounds [first, last) to `scores`, in order.
  void add_rounds(const Table& table, int threads, std::size_t first, std::size_t last, double* scores) const;

  // Writes rows x trees node indices.
  void leaves(const Table& table, int threads, std::int32_t* nodes) const;

  // How many threads a batch of this size can profit from.
  int useful_threads(std::size_t rows) const;

 private:
  class Engine;

  std::shared_ptr<const Forest> forest_;
  std::unique_ptr<Engine> engine_;
};

}  // namespace boscage

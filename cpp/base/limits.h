// Sizes past which Boscage refuses.
#pragma once

#include <cstddef>

namespace boscage {

// Training rows. A gradient sum shares 64 bits between a row count and a Hessian sum.
constexpr std::size_t kMaxRows = 1'000'000'000;
constexpr std::size_t kMaxColumns = 10'000'000;
constexpr std::size_t kMaxOutputs = 10'000;

}  // namespace boscage

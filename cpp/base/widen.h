#pragma once

#include "base/isa.h"
#include "base/table.h"

namespace boscage {

// Writes `count` numbers, `stride` bytes apart, as doubles.
template <Isa>
void widen_numbers(Scalar type, const char* from, std::ptrdiff_t stride, std::size_t count, double* out);

}  // namespace boscage

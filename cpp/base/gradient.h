#pragma once

namespace boscage {

// One row's first and second derivative of the loss, before its weight.
struct Gradient {
  float first;
  float second;
};

}  // namespace boscage

// The whole test framework: TEST defines a case, a failed CHECK ends it, and main runs them all.
#pragma once

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/isa.h"

namespace check {

inline std::vector<std::pair<const char*, void (*)()>> cases;

inline void that(bool holds, const char* text, int line) {
  if (!holds) throw std::runtime_error("line " + std::to_string(line) + ": " + text);
}

template <class Exception, class Action>
bool throws(const Action& action) {
  try {
    action();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

// Runs `body` under each instruction set that this processor has.
template <class Body>
void for_each_isa(const Body& body) {
  for (int isa = 0; isa <= static_cast<int>(boscage::best_isa()); ++isa) {
    boscage::limit_isa(static_cast<boscage::Isa>(isa));
    body();
  }
}

}  // namespace check

#define TEST(name)                                                           \
  static void name();                                                        \
  static const auto name##_case = check::cases.emplace_back(#name, &(name)); \
  static void name()

#define CHECK(...) check::that(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define CHECK_NEAR(a, b, tolerance) CHECK(std::abs((a) - (b)) <= (tolerance))
#define CHECK_THROWS(Exception, ...) CHECK(check::throws<Exception>([&] { __VA_ARGS__; }))

int main() {  // NOLINT(misc-definitions-in-headers): each test is a program of one file.
  int failures = 0;
  for (const auto& [name, run] : check::cases) {
    try {
      run();
    } catch (const std::exception& error) {
      std::printf("FAILED %s, %s\n", name, error.what());
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
}

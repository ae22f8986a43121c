#!/usr/bin/env bash
# Compiles and links for macOS on Arm with Zig's clang, which needs no SDK of Apple's. Nothing is run.
platform=osx-arm64
source platforms/common.sh

pip install --quiet 'ziglang==0.13.*'
conda_packages python $platform "python=$version"
export HOMEBREW_PREFIX=$work/homebrew  # laid out as `brew install libomp` would
conda_packages homebrew/opt/libomp $platform llvm-openmp

# tool NAME ARGUMENT...: a program that CMake can call.
tool() {
  printf '#!/bin/sh\nexec python -m ziglang %s "$@"\n' "${*:2}" >"$work/$1"
  chmod +x "$work/$1"
}
tool c++ c++ -target aarch64-macos.12.0 -g0 -fno-sanitize=undefined
tool ar ar
tool ranlib ranlib

# Zig ignores -bundle, hence -shared. A module may leave symbols undefined, but a test program may not.
export SKBUILD_BUILD_TARGETS='_core;trainer_test' SKBUILD_INSTALL_STRIP=false
build_wheel macosx-12.0-arm64 ".cpython-${version/./}-darwin.so" \
  -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 -DCMAKE_CXX_COMPILER="$work/c++" \
  -DCMAKE_AR="$work/ar" -DCMAKE_RANLIB="$work/ranlib" -DCMAKE_INSTALL_NAME_TOOL=false -DCMAKE_SKIP_RPATH=ON \
  -DCMAKE_MODULE_LINKER_FLAGS=-shared \
  -DPython_INCLUDE_DIR="$work/python/include/python$version" -DBUILD_TESTING=ON -DCMAKE_CXX_FLAGS_RELEASE=-O0

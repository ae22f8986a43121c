#!/usr/bin/env bash
# Cross-builds the Windows wheel with MinGW-w64.
platform=win-64
source platforms/common.sh

debian_packages g++-mingw-w64-x86-64-posix
conda_packages python $platform "python=$version"
compiler=x86_64-w64-mingw32-g++-posix

build_wheel win-amd64 ".cp${version/./}-win_amd64.pyd" \
  -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_SYSTEM_PROCESSOR=AMD64 -DCMAKE_CXX_COMPILER=$compiler \
  -DPython_INCLUDE_DIR="$work/python/include" -DPython_LIBRARY="$work/python/libs/python${version/./}.lib" \
  -DBUILD_TESTING=ON -DCMAKE_CROSSCOMPILING_EMULATOR=wine

# OpenMP stays a DLL, so that threadpoolctl finds it. delvewheel can rename only stripped ones.
mkdir -p "$work/dlls"
for dll in libgomp-1.dll libgcc_s_seh-1.dll libstdc++-6.dll libwinpthread-1.dll; do
  x86_64-w64-mingw32-strip -o "$work/dlls/$dll" "$($compiler -print-file-name=$dll)"
done
delvewheel repair --add-path "$work/dlls" --wheel-dir "$work/repaired" "$work"/wheel/*.whl
install -D --target-directory dist "$work"/repaired/*.whl

#!/usr/bin/env bash
# Builds the wheel for glibc 2.28 on x86_64 or aarch64, and tests it with that glibc and a fresh Python.
machine=$1
platform=linux-${machine/x86_64/64}
source platforms/common.sh

conda_packages compiler linux-64 "gxx_impl_$platform=14" "sysroot_$platform=2.28"
conda_packages python "$platform" "python=$version" libstdcxx  # for NumPy
target=$machine-conda-linux-gnu
sysroot=$work/compiler/$target/sysroot

# The C++ library of such old systems lacks parts of C++20, so ours goes inside the module.
LDFLAGS="-s -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL" \
  build_wheel "linux-$machine" ".cpython-${version/./}-$machine-linux-gnu.so" \
  -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$machine" -DCMAKE_CXX_COMPILER="$work/compiler/bin/$target-g++" \
  -DPython_INCLUDE_DIR="$work/python/include/python$version"
auditwheel repair --plat auto --only-plat --ldpaths "$work/python/lib:$sysroot/lib64" \
  --wheel-dir "$work/repaired" "$work"/wheel/*.whl
install -D --target-directory dist "$work"/repaired/*.whl
install_wheel "$machine-manylinux_2_28" "$work/python/lib/python$version/site-packages"

tests=(tests/python/{model/test_saved_models.py,training/test_oracles.py})
if [ "$machine" = x86_64 ]; then
  emulator=
  tests+=(tests/python/{tables,training/test_determinism.py})
else
  debian_packages qemu-user
  emulator=qemu-$machine
fi
old_python() {
  $emulator "$sysroot/lib64/ld-2.28.so" --library-path "$sysroot/lib64:$work/python/lib" "$work/python/bin/python" "$@"
}
old_python -c 'import os; assert os.confstr("CS_GNU_LIBC_VERSION") == "glibc 2.28"'
compare_bits old_python
old_python -m pytest --quiet "${tests[@]}"

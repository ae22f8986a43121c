#!/usr/bin/env bash
# Tests what windows-wheel.sh built, on a Windows CPython under Wine.
platform=win-64
source platforms/common.sh

debian_packages wine wine64
install_wheel x86_64-pc-windows-msvc "$work/python/Lib/site-packages"

# NumPy needs Microsoft's own C runtime, which comes with this Python. Wine lacks the WMI that `platform` asks.
export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;mscoree,mshtml='
echo 'import sys; sys.modules["_wmi"] = None' >"$work/python/Lib/site-packages/no_wmi.pth"
[ -d "$WINEPREFIX" ] || wine winecfg -v win10
# Polars takes random bytes from a DLL that Wine 8 lacks. This one forwards to the older function for that.
echo 'EXPORTS ProcessPrng = advapi32.SystemFunction036' >"$work/random.def"
x86_64-w64-mingw32-g++-posix -shared "$work/random.def" -o "$work/python/bcryptprimitives.dll"

WINEPATH=$work/dlls ctest --test-dir "$work/cmake" --output-on-failure --timeout 300

# From here on, the compiler's DLLs can come only from the wheel. Python cannot start on Wine's view of a file.
windows_python() { WINEPATH=$work/python/Library/bin wine "$work/python/python.exe" "$@" </dev/null 2>&1 | cat; }
compare_bits windows_python
windows_python -m pytest --quiet --timeout 1200 tests/python/training/test_determinism.py
for isa in baseline avx2 avx512; do
  windows_python -m pytest --quiet --timeout 1200 --isa $isa tests/python/{model,tables,training/test_oracles.py}
done

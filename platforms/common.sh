# What the scripts of this folder share. Each sets `platform`, as conda-forge names it, and then sources this.
# The Makefile runs them from the top of the repository, with .venv first on the path.
# shellcheck shell=bash
set -euo pipefail
unset PYTHONPATH

version=$(python -c 'import sysconfig; print(sysconfig.get_python_version())')
work=$PWD/build/${platform:?}-$version
mkdir -p "$work"

debian_packages() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local install="apt-get update && apt-get install --yes --no-install-recommends $*"
  if [ "$EUID" = 0 ]; then sh -c "$install"; else sudo sh -c "$install"; fi
}

# conda_packages FOLDER PLATFORM PACKAGE...
conda_packages() {
  [ -f "$work/$1.done" ] && return
  CONDA_OVERRIDE_GLIBC=2.28 CONDA_OVERRIDE_OSX=12 micromamba create --yes --prefix "$work/$1" \
    --override-channels --channel conda-forge --platform "$2" "${@:3}"
  touch "$work/$1.done"
}

# build_wheel WHEEL_PLATFORM MODULE_SUFFIX CMAKE_OPTION...
build_wheel() {
  rm -rf "$work/wheel" "$work/repaired"
  _PYTHON_HOST_PLATFORM=$1 SETUPTOOLS_EXT_SUFFIX=$2 pip wheel --quiet --no-build-isolation --no-deps \
    --wheel-dir "$work/wheel" -Cbuild-dir="$work/cmake" -Ccmake.define.PYBIND11_USE_CROSSCOMPILING=ON \
    -Ccmake.args="$(IFS=';' && echo "${*:3}")" .
}

# install_wheel UV_PLATFORM SITE_PACKAGES: with the newest dependencies that the platform has.
install_wheel() {
  uv pip install --quiet --python-platform "$1" --target "$2" --only-binary :all: --reinstall-package boscage \
    "$work"/repaired/*.whl pytest pytest-timeout pandas polars pyarrow matplotlib
}

# compare_bits PYTHON...: with the package in .venv.
compare_bits() {
  python platforms/fingerprints.py >"$work/fingerprints.txt"
  "$@" platforms/fingerprints.py "$work/fingerprints.txt"
}

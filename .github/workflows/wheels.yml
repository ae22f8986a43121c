# Builds every wheel, and tests each on its own system. It publishes nothing: the wheels are the run's artifacts.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      # Homebrew's OpenMP would tie the wheel to the runner's version of macOS.
      - if: runner.os == 'macOS'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-root-path: ${{ runner.temp }}/mamba
          environment-name: openmp
          create-args: --channel conda-forge llvm-openmp
          init-shell: none
      - run: pipx run 'cibuildwheel==4.*' --output-dir dist
        env:
          OpenMP_ROOT: ${{ runner.temp }}/mamba/envs/openmp
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-${{ matrix.os }}
          path: dist

  build-windows:
    strategy:
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
      - run: make windows-wheel
      - uses: actions/upload-artifact@v6
        with:
          name: wheels-windows-${{ matrix.python }}
          path: dist

  # What the sdist gives on Linux is what every wheel must give.
  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: pipx run build --sdist
      - run: pip install dist/*.tar.gz pandas
      - run: python platforms/fingerprints.py > dist/fingerprints.txt
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist

  test:
    needs: [build, build-windows, sdist]
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true
      - name: Install the wheel, and then what it and the tests need
        run: |
          pip install --no-index --no-deps --only-binary :all: --find-links dist boscage
          pip install boscage pytest pytest-timeout pandas polars pyarrow matplotlib
      - run: python platforms/fingerprints.py dist/fingerprints.txt
      - run: pytest --quiet tests/python/{model,tables,training/test_determinism.py,training/test_oracles.py}

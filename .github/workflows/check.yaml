name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # As a user would have it: R and its packages from CRAN, theft among them, and Python from pip.
  platforms:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11" }
          - { os: macos-latest, python: "3.12" }
          - { os: windows-latest, python: "3.13" }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      NOT_CRAN: "true"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        id: python
        with:
          python-version: ${{ matrix.python }}
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck, any::theft, any::theftdlc
          needs: check
      - run: python -m pip install ".[dask,dev,fields,images,tsfresh]"
      - name: Install rpy2, which Windows does not fully support
        if: runner.os != 'Windows'
        run: python -m pip install ".[theft]"
      - run: python -m pytest --numprocesses auto
        env:
          OMP_NUM_THREADS: "1"
      - uses: r-lib/actions/check-r-package@v2
        env:
          RETICULATE_PYTHON: ${{ steps.python.outputs.python-path }}

  # As a contributor would: from nothing but python3, make and git.
  make:
    strategy:
      fail-fast: false
      matrix:
        target: [test, check-install, site]
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: make ${{ matrix.target }}

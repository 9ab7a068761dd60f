# Builds the program and the wheel for each platform, and tries both there. A tag gets a draft release.
name: release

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
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      PROGRAM: talweg${{ matrix.suffix }}
      ARCHIVE: talweg-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Build the program
        run: |
          cargo build --release --locked --package talweg-cli --target-dir target/program
          mkdir dist "$ARCHIVE"
          cp "target/program/release/$PROGRAM" README.md LICENSE-* "$ARCHIVE"
          tar -czf "dist/$ARCHIVE.tar.gz" "$ARCHIVE"
      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --strip --out wheels
      - name: Try both
        run: |
          "./$ARCHIVE/$PROGRAM" lm train samples/train.txt -o model.talweg --steps 100
          python -m pip install wheels/*.whl pytest
          python -m pytest python/tests/test_language_model.py python/tests/test_tasks.py
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}

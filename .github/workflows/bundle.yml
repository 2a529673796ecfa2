name: Bundle
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  bundle:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: ./dev run --no-dev --group bundle xvfb-run python packaging/bundle.py
      - if: runner.os != 'Linux'
        run: uv run --no-dev --group bundle python packaging/bundle.py
      # An artifact would lose the links and permissions.
      - run: tar -czf handshape-${{ runner.os }}.tar.gz -C dist ${{ runner.os == 'macOS' && 'Handshape.app' || 'handshape' }}
      - uses: actions/upload-artifact@v4
        with:
          name: handshape-${{ runner.os }}
          path: handshape-*.tar.gz

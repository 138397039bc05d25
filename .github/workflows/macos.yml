name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  proof:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel, macos-26]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build, and sign ad hoc with the hardened runtime
        run: SIGN_IDENTITY=- HARDENED_RUNTIME=1 scripts/package-mac-app.sh
      - name: Both binaries are hardened
        run: |
          for binary in dist/OpenClaw.app/Contents/MacOS/*; do
            codesign --display --verbose "$binary" 2>&1 | grep 'flags=.*runtime'
          done
      - name: Self-test, open the bundle, the Gateway's command, the sandbox and undo
        run: node_modules/.bin/bun scripts/prove.ts dist/OpenClaw.app
      - name: Binaries that only the build has signed are valid with their new UUIDs
        if: ${{ !cancelled() }}
        run: |
          node_modules/.bin/bun build.ts
          codesign --verify --verbose dist/OpenClaw dist/openclaw-mac
          dwarfdump --uuid dist/OpenClaw dist/openclaw-mac
      - name: npm start
        if: ${{ !cancelled() }}
        run: npm start

  tests:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-26]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: brew install actionlint ffmpeg fish shellcheck
      - run: .ci/run

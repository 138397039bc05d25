name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  app:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install dependencies
        run: |
          npm run prestart
          echo "$PWD/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Build, and sign ad hoc
        run: |
          bun run build
          SIGN_IDENTITY=- scripts/package-mac-app.sh
      - name: Self-test
        run: dist/OpenClaw.app/Contents/MacOS/openclaw-mac selftest
      - name: The sandbox, under Seatbelt
        if: ${{ !cancelled() }}
        run: bun test --timeout 120000 test/confine/sandbox/
      - name: Platform-neutral tests, and the scripts under bash 3.2
        if: ${{ !cancelled() }}
        run: >-
          bun test --timeout 120000
          test/policy/patterns test/policy/remote-lock test/policy/verdicts test/policy/usage
          test/ipc/client test/ipc/envelope test/ipc/listener test/ipc/ownership test/ipc/peer.test
          test/process/capture test/process/run test/process/supervisor
          test/state/config/ test/app/saved/entry test/cli/grammar
          test/gateway/url test/gateway/ssh-target test/packaging/codesign test/packaging/restart

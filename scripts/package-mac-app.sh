#!/bin/bash
# Usage: package-mac-app.sh
# Builds, signs and verifies the app. Only then does it stop and replace dist/OpenClaw.app.
#
#   BUNDLE_ID, APP_VERSION, APP_BUILD   for Info.plist (default: ai.openclaw.mac and the package's version)
#   BUILD_CONFIG                release (default) or debug
#   BUILD_ARCHS                 arm64, x86_64, or all for a universal app (default: this Mac's)
#   OPENCLAW_PACKAGE_APP_ROOT   another .app under dist/ to write
#   SKIP_PNPM_INSTALL=1         do not install dependencies first
# The signing variables are those of codesign-mac-app.sh --help.
set -euo pipefail
# shellcheck source=scripts/mac-common.sh
source "$(dirname "$0")/mac-common.sh"

case ${1-} in
  "") ;;
  -h | --help) show_help && exit ;;
  *) fail "Unknown argument $1. See --help." ;;
esac

app=${OPENCLAW_PACKAGE_APP_ROOT:-dist/OpenClaw.app}
[[ $app == /* ]] || app=$ROOT/$app
[[ $app == "$ROOT"/dist/*.app && $app != */../* ]] || fail "OPENCLAW_PACKAGE_APP_ROOT must be an .app in $ROOT/dist."

build=(build.ts)
case ${BUILD_CONFIG:-release} in
  release) ;;
  debug) build+=(--debug) ;;
  *) fail "BUILD_CONFIG must be release or debug." ;;
esac

case ${BUILD_ARCHS:-$(uname -m)} in
  arm64 | aarch64) targets=(darwin-arm64) ;;
  x86_64) targets=(darwin-x64) ;;
  all | "arm64 x86_64" | "x86_64 arm64") targets=(darwin-arm64 darwin-x64) ;;
  *) fail "BUILD_ARCHS must be arm64, x86_64 or all." ;;
esac

cd "$ROOT"
[[ ${SKIP_PNPM_INSTALL-} == 1 ]] || npm run --silent prestart
stage=$(new_stage)
trap 'rm -rf "$stage"' EXIT
for target in "${targets[@]}"; do
  node_modules/.bin/bun "${build[@]}" --target "$target" --outdir "$stage/$target"
done

staged=$stage/${targets[0]}/OpenClaw.app
if [[ ${#targets[@]} -gt 1 ]]; then
  for binary in OpenClaw openclaw-mac; do
    lipo -create "$stage"/darwin-*/OpenClaw.app/Contents/MacOS/"$binary" -output "$stage/$binary"
    mv "$stage/$binary" "$staged/Contents/MacOS/$binary"
  done
fi

scripts/codesign-mac-app.sh "$staged"
codesign --verify --deep --strict "$staged"
mkdir -p "$(dirname "$app")"
replace_app "$staged" "$app"
echo "Packaged $app"

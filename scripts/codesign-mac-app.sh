#!/bin/bash
# Usage: codesign-mac-app.sh [--] [BUNDLE]
# Signs BUNDLE (default dist/OpenClaw.app) from the inside out, then checks that all its code has one Team ID.
#
#   SIGN_IDENTITY                 a name, a SHA-1 hash, or - for ad hoc (default: the best in the keychain)
#   ALLOW_ADHOC_SIGNING=1         sign ad hoc when there is no identity
#   HARDENED_RUNTIME=1            use the hardened runtime ad hoc too, as with any identity
#   CODESIGN_TIMESTAMP            auto (on for a Developer ID), on or off
#   CODESIGN_TIMESTAMP_RETRY_ATTEMPTS, CODESIGN_TIMESTAMP_RETRY_DELAY_SECONDS   8 and 5
#   DISABLE_LIBRARY_VALIDATION=1  let the app load other teams' libraries
#   SKIP_TEAM_ID_CHECK=1          do not compare Team IDs
set -euo pipefail
# shellcheck source=scripts/mac-common.sh
source "$(dirname "$0")/mac-common.sh"

case ${1-} in
  -h | --help) show_help && exit ;;
  --) shift ;;
  -*) fail "Unknown option $1. See --help." ;;
esac
[[ $# -le 1 ]] || fail "Give one bundle. See --help."
app=${1-$ROOT/dist/OpenClaw.app}
while [[ $app == */ ]]; do app=${app%/}; done
[[ $app == /* ]] || app=$PWD/$app

[[ ! -L $app ]] || fail "$app is a symbolic link. Give the bundle itself."
[[ -f $app/Contents/Info.plist ]] || fail "There is no app bundle at $app. Run scripts/package-mac-app.sh."
# Signing a hard link would also change a file outside the bundle.
odd_files=$(find "$app" \( -type f -links +1 \) -o \( ! -type f ! -type d ! -type l \))
[[ -z $odd_files ]] || fail "The bundle holds hard links or special files. Build it again. They are: $odd_files"
[[ ${OPENCLAW_MAC_SIGNING_VARIANT:-standard} == standard ]] ||
  fail "This app has no elevation host. Unset OPENCLAW_MAC_SIGNING_VARIANT."

attempts=${CODESIGN_TIMESTAMP_RETRY_ATTEMPTS:-8}
delay=${CODESIGN_TIMESTAMP_RETRY_DELAY_SECONDS:-5}
[[ $attempts =~ ^[1-9][0-9]*$ ]] || fail "CODESIGN_TIMESTAMP_RETRY_ATTEMPTS must be a whole number above 0."
[[ $delay =~ ^[0-9]+$ ]] || fail "CODESIGN_TIMESTAMP_RETRY_DELAY_SECONDS must be a whole number."

identity=${SIGN_IDENTITY:-$(detect_identity)}
if [[ -z $identity ]]; then
  [[ ${ALLOW_ADHOC_SIGNING-} == 1 ]] ||
    fail "There is no signing identity. Make one (docs/macos.md), or set ALLOW_ADHOC_SIGNING=1."
  identity=-
fi

is_developer_id() {
  [[ $identity == "Developer ID Application"* ]] ||
    [[ $(list_identities | grep -i -F -e "$identity") == *'"Developer ID Application'* ]]
}

timestamp=--timestamp=none
case $(tr '[:upper:]' '[:lower:]' <<<"${CODESIGN_TIMESTAMP:-auto}") in
  auto) if [[ $identity != - ]] && is_developer_id; then timestamp=--timestamp; fi ;;
  on | 1 | yes | true) timestamp=--timestamp ;;
  off | 0 | no | false) ;;
  *) fail "CODESIGN_TIMESTAMP must be auto, on or off." ;;
esac

if [[ $identity == - ]]; then
  warn "Signing ad hoc: macOS will forget this app's permissions at every rebuild. docs/macos.md shows how to keep them."
  options=(--force --timestamp=none --sign -)
  [[ ${HARDENED_RUNTIME-} != 1 ]] || options+=(--options runtime)
else
  options=(--force --options runtime "$timestamp" --sign "$identity")
fi

# Apple's timestamp service fails now and then. No other failure is worth a second try.
sign() {
  local attempt output pause
  for ((attempt = 1; ; attempt++)); do
    if output=$(codesign "${options[@]}" "$@" 2>&1); then return; fi
    if [[ $timestamp != --timestamp || $attempt -ge $attempts ]] ||
      ! grep -q -i -E 'timestamp service|timestamp was expected' <<<"$output"; then
      fail "codesign failed: $output"
    fi
    pause=$((10#$delay * attempt))
    warn "The timestamp service failed (attempt $attempt of $attempts)."
    sleep $((pause < 30 ? pause : 30))
  done
}

# Every Mach-O file, deepest first, each ended by NUL.
list_code() {
  local file
  find "$app" -depth -type f -print0 | while IFS= read -r -d '' file; do
    case $(od -A n -t x1 -N 4 "$file" | tr -d ' \n') in
      cffaedfe | cefaedfe | cafebabe | cafebabf) printf '%s\0' "$file" ;;
    esac
  done
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
entitlements=$ROOT/packaging/app.entitlements
if [[ ${DISABLE_LIBRARY_VALIDATION-} == 1 ]]; then
  sed 's|</dict>|<key>com.apple.security.cs.disable-library-validation</key><true/>&|' "$entitlements" >"$work/app"
  entitlements=$work/app
fi
bundle_id=$(plutil -extract CFBundleIdentifier raw -o - "$app/Contents/Info.plist")

xattr -c -r -s "$app"
list_code >"$work/code"
# Identifiers are given because codesign would derive ones that change with each build.
while IFS= read -r -d '' file; do
  case ${file#"$app"/Contents/} in
    MacOS/OpenClaw) ;; # Sealing the bundle signs it.
    MacOS/openclaw-mac) sign --identifier "$bundle_id.cli" --entitlements "$ROOT/packaging/cli.entitlements" "$file" ;;
    *) sign --identifier "$bundle_id.${file##*/}" "$file" ;;
  esac
done <"$work/code"
sign --identifier "$bundle_id" --entitlements "$entitlements" "$app"

team=$(signature_field "$app" TeamIdentifier)
problems=
while IFS= read -r -d '' file; do
  file_team=$(signature_field "$file" TeamIdentifier)
  if [[ $(signature_field "$file" Format) != *Mach-O* ]]; then
    problems+=$'\n'"  $file has no native signature"
  elif [[ ${SKIP_TEAM_ID_CHECK-} != 1 && (-z $file_team || $file_team != "$team") ]]; then
    problems+=$'\n'"  $file has Team ID ${file_team:-(missing)}, and the bundle ${team:-(missing)}"
  fi
done <"$work/code"
[[ -z $problems ]] || fail "The signature audit failed:$problems"
echo "Signed $bundle_id (Team ID: $team)"

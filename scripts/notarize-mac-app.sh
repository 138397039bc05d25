#!/bin/bash
# Usage: notarize-mac-app.sh [BUNDLE]
# Has Apple notarise BUNDLE (default dist/OpenClaw.app), which a Developer ID must have signed, and staples the ticket to it.
#
#   NOTARYTOOL_PROFILE   the name that you gave to `xcrun notarytool store-credentials`, or else:
#   NOTARYTOOL_KEY       the path of an App Store Connect key (.p8)
#   NOTARYTOOL_KEY_ID    that key's id
#   NOTARYTOOL_ISSUER    its issuer's id, if it is a team's key
set -euo pipefail
# shellcheck source=scripts/mac-common.sh
source "$(dirname "$0")/mac-common.sh"

case ${1-} in
  -h | --help) show_help && exit ;;
  -*) fail "Unknown option $1. See --help." ;;
esac
[[ $# -le 1 ]] || fail "Give one bundle. See --help."
app=${1-$ROOT/dist/OpenClaw.app}
[[ -f $app/Contents/Info.plist ]] || fail "There is no app bundle at $app. Run scripts/package-mac-app.sh."

# Only names and a path become arguments, which every user of this Mac can read.
if [[ -n ${NOTARYTOOL_PROFILE-} ]]; then
  credentials=(--keychain-profile "$NOTARYTOOL_PROFILE")
elif [[ -n ${NOTARYTOOL_KEY-} && -n ${NOTARYTOOL_KEY_ID-} ]]; then
  [[ -f $NOTARYTOOL_KEY ]] || fail "NOTARYTOOL_KEY must be the path of a .p8 file, not the key itself."
  credentials=(--key "$NOTARYTOOL_KEY" --key-id "$NOTARYTOOL_KEY_ID")
  [[ -z ${NOTARYTOOL_ISSUER-} ]] || credentials+=(--issuer "$NOTARYTOOL_ISSUER")
else
  fail "Set NOTARYTOOL_PROFILE, or NOTARYTOOL_KEY and NOTARYTOOL_KEY_ID. See --help."
fi
[[ $(signature_field "$app" Authority) == "Developer ID Application"* ]] ||
  fail "Apple notarises only what a Developer ID has signed. Set SIGN_IDENTITY, and sign again."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
ditto -c -k --keepParent "$app" "$work/app.zip"
xcrun notarytool submit "$work/app.zip" "${credentials[@]}" --wait --timeout 2h --output-format plist >"$work/result" ||
  fail "notarytool failed. $(cat "$work/result")"
# It also exits with 0 when Apple refuses the app.
status=$(plutil -extract status raw -o - "$work/result")
if [[ $status != Accepted ]]; then
  xcrun notarytool log "$(plutil -extract id raw -o - "$work/result")" "${credentials[@]}" >&2 || true
  fail "Apple did not notarise the app: $status."
fi
xcrun stapler staple "$app"
xcrun stapler validate "$app"
echo "Notarised $app"

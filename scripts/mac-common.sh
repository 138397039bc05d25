# shellcheck shell=bash
# Shared by the macOS scripts. All of them keep to bash 3.2, which is what macOS ships.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)

warn() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

fail() {
  warn "$@"
  exit 1
}

# A script's help is the comment at its top.
show_help() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# One line for each valid identity: HASH "NAME".
list_identities() {
  security find-identity -p codesigning -v | sed -n 's/^ *[0-9][0-9]*) \([0-9A-F]\{40\} ".*"\)$/\1/p'
}

# Prints the best identity's hash, or nothing. A name would be ambiguous once its certificate is renewed.
detect_identity() {
  local identities kind found
  identities=$(list_identities)
  for kind in "Developer ID Application" "Apple Distribution" "Apple Development" ""; do
    if found=$(grep -m 1 -F " \"$kind" <<<"$identities"); then
      echo "${found%% *}"
      return
    fi
  done
}

# signature_field FILE NAME
signature_field() { { codesign -dv --verbose=4 "$1" 2>&1 || true; } | sed -n "s/^$2=//p"; }

# One line for each of this user's processes: PID COMMAND.
list_processes() { ps -ww -U "$(id -u)" -o pid= -o args=; }

# The processes that run the app at exactly this path.
app_pids() {
  local executable=$1/Contents/MacOS/OpenClaw pid command
  list_processes | while read -r pid command; do
    if [[ "$command " == "$executable "* ]]; then echo "$pid"; fi
  done
}

stop_app() {
  local pid tenths
  for pid in $(app_pids "$1"); do kill -TERM "$pid" 2>/dev/null || true; done
  for ((tenths = 0; tenths < 150; tenths++)); do
    [[ -n $(app_pids "$1") ]] || return 0
    sleep 0.1
  done
  fail "$1 did not quit within 15 s (pid $(app_pids "$1" | xargs)). Quit it, then try again."
}

# replace_app NEW OLD
replace_app() {
  stop_app "$2"
  rm -rf "$2"
  mv "$1" "$2"
}

# Prints a new directory in dist/, from where a finished bundle can be renamed into place.
new_stage() {
  mkdir -p "$ROOT/dist"
  mktemp -d "$ROOT/dist/.stage.XXXXXX"
}

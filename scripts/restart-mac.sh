#!/bin/bash
# Usage: restart-mac.sh [--wait] [--sign | --no-sign] [--attach-only | --no-attach-only] [--target-only]
# Rebuilds dist/OpenClaw.app and starts it again. The old app runs until the new one is signed and verified.
#
#   -w, --wait         wait for another restart of this checkout, instead of leaving it to that one
#   --sign             fail if there is no signing identity (default: sign if there is one, else ad hoc)
#   --no-sign          sign ad hoc; macOS forgets the app's permissions
#   --attach-only      the app never starts a Gateway (default)
#   --no-attach-only   the app may start one
#   --target-only      refuse if another copy of the app runs, or launchd runs this one
#
#   OPENCLAW_APP_BUNDLE    another bundle to stop and start
#   OPENCLAW_RESTART_LOG   where the output is copied (default: beside the lock, in TMPDIR)
# The variables of package-mac-app.sh --help apply too.
set -euo pipefail
# shellcheck source=scripts/mac-common.sh
source "$(dirname "$0")/mac-common.sh"

waits=false signing=auto attach_only=true target_only=false
for argument; do
  case $argument in
    -w | --wait) waits=true ;;
    --sign | --no-sign)
      [[ $signing == auto || $signing == "$argument" ]] || fail "Give either --sign or --no-sign."
      signing=$argument
      ;;
    --attach-only) attach_only=true ;;
    --no-attach-only) attach_only=false ;;
    --target-only) target_only=true ;;
    -h | --help) show_help && exit ;;
    *) fail "Unknown argument $argument. See --help." ;;
  esac
done

built=$ROOT/dist/OpenClaw.app
app=$built
if [[ -n ${OPENCLAW_APP_BUNDLE-} ]]; then
  [[ -f $OPENCLAW_APP_BUNDLE/Contents/MacOS/OpenClaw ]] || fail "OPENCLAW_APP_BUNDLE is not an OpenClaw.app."
  app=$(cd "$OPENCLAW_APP_BUNDLE" && pwd -P)
fi
if $target_only && { ! $attach_only || [[ -n ${OPENCLAW_APP_BUNDLE-} ]]; }; then
  fail "--target-only goes with neither --no-attach-only nor OPENCLAW_APP_BUNDLE."
fi

temporary=${TMPDIR:-/tmp}
lock=${temporary%/}/openclaw-restart-$(printf %s "$ROOT" | shasum -a 256 | cut -c 1-8)
login_job=gui/$(id -u)/ai.openclaw.mac

take_lock() {
  local holder announced=false
  until mkdir "$lock" 2>/dev/null; do
    # A holder needs a moment to write its pid.
    [[ -s $lock/pid ]] || sleep 1
    holder=$(cat "$lock/pid" 2>/dev/null || true)
    if ! kill -0 "$holder" 2>/dev/null; then
      [[ -w $temporary ]] || fail "Cannot write in $temporary. Set TMPDIR."
      rm -rf "$lock"
    elif $waits; then
      $announced || echo "Waiting for another restart (pid $holder)."
      announced=true
      sleep 0.2
    else
      echo "Another restart is running (pid $holder). Give --wait to run after it."
      exit 0
    fi
  done
  echo $$ >"$lock/pid"
}

choose_identity() {
  if [[ $signing == --no-sign ]]; then SIGN_IDENTITY=-; fi
  SIGN_IDENTITY=${SIGN_IDENTITY:-$(detect_identity)}
  export SIGN_IDENTITY=${SIGN_IDENTITY:--}
  [[ $signing != --sign || $SIGN_IDENTITY != - ]] ||
    fail "--sign needs a signing identity, and there is none. Make one (docs/macos.md), or give --no-sign."
}

# OpenClaw's own app uses the same label, so the job is ours only if it runs our executable.
launchd_runs() { [[ $(launchctl print "$login_job" 2>/dev/null) == *" = $1/Contents/MacOS/OpenClaw"* ]]; }

refuse_company() {
  local pid command
  if launchd_runs "$app"; then fail "launchd runs this app as $login_job. Leave out --target-only."; fi
  while read -r pid command; do
    if [[ "$command " == /*.app/Contents/MacOS/"OpenClaw "* && $command != "$app"/* ]]; then
      fail "Another copy is running: $command (pid $pid). Quit it first."
    fi
  done <<<"$(list_processes)"
}

# `open` hands its environment to the app, and so to the agent's commands: keep the terminal's secrets out of it.
launch() {
  local command=("$(command -v open)" -n "$app") user
  user=$(id -un)
  if $attach_only; then command+=(--args --attach-only); fi
  env -i HOME="$HOME" USER="$user" LOGNAME="$user" TMPDIR="$temporary" LANG="${LANG:-en_US.UTF-8}" \
    PATH=/usr/bin:/bin:/usr/sbin:/sbin "${command[@]}"
  sleep 1.5
  [[ -n $(app_pids "$app") ]] ||
    fail "The app quit at once; another copy may be running. To see why, run $app/Contents/MacOS/OpenClaw."
  echo "Running $app (pid $(app_pids "$app" | xargs))"
}

restart() {
  choose_identity
  if $target_only; then refuse_company; fi
  OPENCLAW_PACKAGE_APP_ROOT=$stage/OpenClaw.app "$ROOT/scripts/package-mac-app.sh"
  if launchd_runs "$app" || launchd_runs "$built"; then launchctl bootout "$login_job"; fi
  replace_app "$stage/OpenClaw.app" "$built"
  stop_app "$app"
  launch
}

take_lock
stage=
trap 'rm -rf "$lock" "$stage"' EXIT
stage=$(new_stage)
restart 2>&1 | tee "${OPENCLAW_RESTART_LOG:-$lock.log}"

#!/bin/sh
# npm's preinstall step. npm links a package's commands right after it, so the binaries are compiled here.
set -eu

case $PWD in
  */node_modules/openclaw-mac)
    # Inherited from `npm install -g`, these would make npx misplace Bun.
    unset npm_config_global npm_config_location
    # After an install from git, the dependencies that npm unpacked are gone (see below).
    # The output is not dist/, because `npm pack` would take a checkout's own build along.
    exec npx --yes --loglevel=error --package bun@1.5.0 \
      -c 'bun install --production --ignore-scripts && bun build.ts --outdir bin'
    ;;
esac

# Anywhere else nothing is built. But for `npm install -g GIT_URL`, npm first runs an install in a temporary clone. That
# one inherits -g, and replaces the package's folder with a link to the clone, which is then deleted. Put the folder back.
installed=${npm_config_global_prefix-}/lib/node_modules/openclaw-mac
if [ -n "${_PACOTE_NO_PREPARE_-}" ] && [ -L "$installed" ] && [ "$(cd "$installed" && pwd -P)" = "$(pwd -P)" ]; then
  rm "$installed"
  mkdir "$installed"
fi

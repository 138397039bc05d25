#!/bin/sh
# npm's preinstall step. npm links a package's commands right after it, so the binaries are compiled here.
set -eu

# In a checkout, installing dependencies builds nothing.
case $PWD in
  */node_modules/openclaw-mac) ;;
  *) exit 0 ;;
esac

# Inherited from `npm install -g`, these would make npx misplace Bun.
unset npm_config_global npm_config_location
exec npx --yes --loglevel=error bun@1.5.0 build.ts

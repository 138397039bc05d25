#!/bin/sh
# Runs Bun with these arguments. It needs only Node and npm, whether or not npm runs install scripts.
set -eu

# Inherited from `npm install -g`, these would make npx misplace Bun.
unset npm_config_global npm_config_location
link=$(npx --yes --loglevel=error --ignore-scripts --package bun@1.5.0 -c 'command -v bun')
# Until the package's own install script has run, that is a stub.
"$link" --version >/dev/null 2>&1 || (cd "${link%/.bin/bun}/bun" && node install.js >&2)
exec "$link" "$@"

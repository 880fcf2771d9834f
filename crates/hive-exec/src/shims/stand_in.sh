#!/bin/sh
# Stands in for the launchers that would fetch packages. Hive has installed those already, and a
# confined script is offline, so each one only starts what it was asked to.
launcher=${0##*/}

# Each succeeds if all the packages among its arguments are there.
has_python() {
  python3 -c '
import importlib.metadata, re, sys
names = [re.split(r"[^\w.-]", word)[0] for word in sys.argv[1:] if not word.startswith("-")]
print("Already installed:", *(f"{name} {importlib.metadata.version(name)}" for name in names or [None]))
' "$@" 2>/dev/null
}
has_npm() {
  names=
  case $* in
    "" | --omit=dev | --production | --silent)
      # shellcheck disable=SC2046 # Packages' names have no spaces.
      set -- $(node -p 'const own = require("./package.json");
        Object.keys({ ...own.dependencies, ...(process.argv[1] && own.devDependencies) }).join(" ")' \
        "$([ -w . ] && echo project)" 2>/dev/null)
      ;;
  esac
  for word; do
    case $word in
      -*) continue ;;
      ?*@*) word=${word%@*} ;;
    esac
    [ -f "${NODE_PATH:-}/$word/package.json" ] || return 1
    names="$names $word"
  done
  [ -n "$names" ] && echo "Already installed:$names"
}

case "$launcher ${1:-} ${2:-}" in
  "uv pip install") shift 2; exec "${0%/*}/pip" install "$@" ;;
  "uv tool install") shift 2; exec "${0%/*}/pip" install "$@" ;;
  "uv tool dir") echo "${PATH%%:*}"; exit ;;
  "pipx install "*) exec "${0%/*}/pip" "$@" ;;
  "uv add "*) shift; exec "${0%/*}/pip" install "$@" ;;
  "pip install "* | "pip3 install "*) (shift && has_python "$@") && exit ;;
  "npm install "* | "npm i "* | "npm ci "*) (shift && has_npm "$@") && exit ;;
esac
case $launcher in
  pip | pip3) exec python3 -m pip "$@" ;;
  npm)
    # The real one comes later on the PATH.
    exec "$(PATH=${PATH#*"${0%/*}:"} command -v npm || echo npm-is-not-installed)" "$@"
    ;;
  python) exec python3 "$@" ;;
  tsx) exec node --import "${HIVE_TSX_LOADER:?tsx is not installed}" "$@" ;;
  uv | pipx)
    if [ "${1:-}" != run ]; then
      echo "$launcher can only 'run' here" >&2
      exit 2
    fi
    shift
    ;;
esac
while [ $# -gt 0 ]; do
  case $1 in
    --with | --from | --spec | --python | --project | --package | -p) shift 2 ;;
    -*) shift ;;
    *) break ;;
  esac
done
program=${1:?name what to run}
shift
case $program in
  *.py) exec python3 "$program" "$@" ;;
  */*) ;;
  *) program=${program%%[@=\[]*} ;;
esac
# As npx does, take the only command of a package that has another name.
manifest=${NODE_PATH:-}/$program/package.json
if ! command -v "$program" >/dev/null && [ -f "$manifest" ]; then
  program=$(node -p 'Object.keys(require(process.argv[1]).bin ?? {})[0]' "$manifest")
fi
if ! command -v "$program" >/dev/null; then
  echo "$program is not installed, and there is no index here" >&2
  exit 127
fi
exec "$program" "$@"

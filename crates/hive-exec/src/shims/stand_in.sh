#!/bin/sh
# Stands in for the launchers that would fetch packages. Hive has installed those already, and a
# confined script is offline, so each one only starts what it was asked to.
launcher=${0##*/}
case $launcher in
  python) exec python3 "$@" ;;
  tsx) exec node --import "${HIVE_TSX_LOADER:?tsx is not installed}" "$@" ;;
  uv | pipx)
    if [ "${1:-}" != run ]; then
      echo "$launcher can only 'run' here; the user adds packages with --package" >&2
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
  echo "$program is not installed; the user adds it with --package" >&2
  exit 127
fi
exec "$program" "$@"

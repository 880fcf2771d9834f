#!/bin/sh
# Lists what an image has: its PATH, its programs, its runtimes' versions and its Python packages.
exec 2>/dev/null
echo "path $PATH"
IFS=:
for folder in $PATH; do
  for file in "$folder"/*; do
    [ -x "$file" ] && echo "program $file"
  done
done
unset IFS

for python in python3 python3.9 python3.10 python3.11 python3.12 python3.13 python3.14 python3.15; do
  echo "version $python $($python -Ic 'import sys; print(sys.version.split()[0])')"
done
echo "version sh POSIX"
echo "version bash $(bash -c 'echo "$BASH_VERSION"')"
echo "version node $(node -p process.versions.node)"
echo "version deno $(deno eval 'console.log(Deno.version.deno)')"
echo "version bun $(bun --version)"
echo "version ruby $(ruby -e 'puts RUBY_VERSION')"
go=$(go env GOVERSION)
echo "version go ${go#go}"
tsx=$(readlink -f "$(command -v tsx)") && [ -f "${tsx%/*}/loader.mjs" ] && echo "loader ${tsx%/*}/loader.mjs"
python3 -Ic '
import importlib.metadata
for package in importlib.metadata.distributions():
    print("package", package.metadata["Name"])'
exit 0

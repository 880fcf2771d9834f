#!/usr/bin/env bash
set -euo pipefail
# Bytes, so that text in any ASCII-based encoding passes through unharmed.
export LC_ALL=C

usage='usage: tidy_whitespace.sh [--check] FILE
Gives FILE LF line endings, no trailing blanks and one final newline, in place.
With no argument, stdin holds {"file": "NAME", "check": false}.'

fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

check=false
case "$#:${1-}" in
  1:-h | 1:--help) printf '%s\n' "$usage" && exit ;;
  2:--check) check=true file=$2 ;;
  1:*) file=$1 ;;
  0:)
    [[ ! -t 0 ]] || fail "$usage"
    request=$(cat)
    names_file='"file" *: *"([^"]*)"'
    asks_check='"check" *: *true'
    [[ $request =~ $names_file ]] || fail "$usage"
    file=${BASH_REMATCH[1]}
    if [[ $request =~ $asks_check ]]; then check=true; fi
    ;;
  *) fail "$usage" ;;
esac

# Such names would need JSON's escapes, on the way in and out.
[[ $file != *[\\\"[:cntrl:]]* ]] || fail "the name has a quote, backslash or control character; rename the file"
# So that no program takes the name for an option.
[[ $file == /* ]] && path=$file || path=./$file
[[ ! -L $path ]] || fail "$file is a link; name its target"
[[ -f $path && -r $path ]] || fail "cannot read $file"
case $(head -c 5 "$path" | tr -d '\000') in
  %PDF-) fail "$file is a PDF, not plain text" ;;
  $'\377\376'* | $'\376\377'*) fail "$file is UTF-16, which this cannot change; save it as UTF-8" ;;
  PK$'\003\004'* | $'\320\317\021\340'*) fail "$file is an Office document or a ZIP archive, not plain text" ;;
esac
(($(tr -cd '\000' <"$path" | wc -c) == 0)) || fail "$file is binary, not plain text"

tidy() {
  local markdown=0
  case $file in *.md | *.markdown) markdown=1 ;; esac
  awk '{ sub(/\r$/, ""); gsub(/\r/, "\n"); print }' <"$path" | awk -v markdown="$markdown" '
    { line_break = markdown && /[^ \t]  +$/; sub(/[ \t]+$/, "") }
    $0 == "" { blanks++; next }
    { for (; blanks > 0; blanks--) print ""; print $0 (line_break ? "  " : "") }'
}

changed=true note=
if tidy | cmp -s - "$path"; then changed=false; fi
if $changed && ! $check; then
  draft=$(mktemp "${path%/*}/.tidy.XXXXXX")
  trap 'rm -f "$draft"' EXIT
  # The copy carries the file's mode over.
  cp -p "$path" "$draft"
  tidy >"$draft"
  mv -f "$draft" "$path"
  # A script cannot tell a copy from the user's own file.
  [[ $file == /* ]] && whole=$file || whole=$PWD/$file
  note=", \"path\": \"$(printf '%s' "$whole" | sed 's/[\\"]/\\&/g')\""
  note+=', "note": "Only the file at this path changed. If it was copied there, as an attached file is,'
  note+=' the original is as it was; to change that, make its folder the workdir."'
fi
printf '{"file": "%s", "changed": %s%s}\n' "$file" "$changed" "$note"

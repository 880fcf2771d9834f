#!/bin/sh
# The mktemp of macOS prefers the user's own temporary folder to TMPDIR, and a confined script may
# not write there. So this gives it a template in TMPDIR, unless the caller names a place.
flags='' last='' prefix=tmp
for word; do
  case $last:$word in
    -t:* | -[dqu]t:*) prefix=${word%.XXX*} ;;
    *:-t) ;;
    *:-[dqu]t) flags="$flags ${word%t}" ;;
    *:-[dqu] | *:-[dqu][dqu] | *:--directory) flags="$flags $word" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
  last=$word
done
# shellcheck disable=SC2086 # Each flag is one word.
exec /usr/bin/mktemp $flags "${TMPDIR:-/tmp}/$prefix.XXXXXXXXXX"

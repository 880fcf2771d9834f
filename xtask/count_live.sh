#!/usr/bin/env bash
# Wraps rustc, so that a program keeps its coverage counters in a mapped file.
# Not sh, which may drop variables with a hyphen in their names, as cargo gives for programs.
exec "$@" -Cllvm-args=-runtime-counter-relocation

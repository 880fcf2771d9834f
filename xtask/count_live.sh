#!/bin/sh
# Wraps rustc, so that a program keeps its coverage counters in a mapped file.
exec "$@" -Cllvm-args=-runtime-counter-relocation

#!/bin/sh
# Stands in for another system's C compiler and archiver. `cargo check` links nothing, so the
# dependencies' build scripts need only find the files that they asked for.
for argument; do
  case $previous:$argument in
    -o:* | cq:* | cqD:*) : >"$argument" ;;
    *:-Fo* | *:-out:*) file=${argument#-Fo} && : >"${file#-out:}" ;;
  esac
  previous=$argument
done

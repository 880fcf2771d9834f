#!/usr/bin/env bash
# Stands in for rustdoc in `cargo test --doc`, and writes a crate's documentation in place of
# testing it. That uses the dependencies as they were built; `cargo doc` would check them all again.
arguments=()
while (($#)); do
  case $1 in
    --test) ;;
    --test-run-directory | --test-args) shift ;;
    *) arguments+=("$1") ;;
  esac
  shift
done
exec rustdoc "${arguments[@]}" --deny warnings --out-dir "$HIVE_DOC_FOLDER"

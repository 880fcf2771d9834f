#!/usr/bin/env bash
# Wraps rustc, so that clippy lints a crate while it is built. `cargo clippy` would first check
# every dependency again.
# Not sh, which may drop variables with a hyphen in their names, as cargo gives for programs.
exec clippy-driver "$@" --deny warnings

"""Run a program under a filter that refuses `unshare`, as a container's does."""

import ctypes
import os
import platform
import struct
import sys

UNSHARE = {"x86_64": 272, "aarch64": 97}[platform.machine()]
LOAD_NUMBER, SKIP_UNLESS, RETURN = 0x20, 0x15, 0x06
EPERM, ALLOW = 0x0005_0001, 0x7FFF_0000
steps = [
    (LOAD_NUMBER, 0, 0, 0),
    (SKIP_UNLESS, 0, 1, UNSHARE),
    (RETURN, 0, 0, EPERM),
    (RETURN, 0, 0, ALLOW),
]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl = ctypes.CDLL(None).prctl
NO_NEW_PRIVS, SET_SECCOMP = 38, 22
assert prctl(NO_NEW_PRIVS, 1, 0, 0, 0) == 0
assert prctl(SET_SECCOMP, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv(sys.argv[1], sys.argv[1:])

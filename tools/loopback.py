"""Runs a command in a Linux network namespace that has only loopback, with Ray's telemetry off.

Ray listens on every interface, and probes outside addresses. A test must do neither.
"""

import fcntl
import os
import socket
import struct
import sys

INSIDE = "--inside"
SET_INTERFACE_FLAGS, UP = 0x8914, 1


def main() -> None:
    if sys.argv[1] != INSIDE:
        again = [sys.executable, __file__, INSIDE, *sys.argv[1:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
    with socket.socket() as handle:
        fcntl.ioctl(handle, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    variables = os.environ | {"TALWEG_LOOPBACK_ONLY": "1", "RAY_USAGE_STATS_ENABLED": "0"}
    os.execvpe(sys.argv[2], sys.argv[2:], variables)


if __name__ == "__main__":
    main()

"""The `talweg` command."""

import signal
import sys

from talweg import _native


def main() -> int:
    # Python's own handler would wait until the command is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["talweg", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

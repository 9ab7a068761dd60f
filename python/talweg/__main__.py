"""The `talweg` command."""

import signal
import sys

from talweg import _native


def main() -> int:
    # Python's own handler would wait until the command is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    arguments = sys.argv[1:]
    # The shells of Windows leave wildcards to the program.
    if sys.platform == "win32":
        arguments = _native.process_arguments()[len(sys.orig_argv) - len(arguments) :]
    return _native.main(["talweg", *arguments])


if __name__ == "__main__":
    sys.exit(main())

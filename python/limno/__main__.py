"""The `limno` command."""

import signal
import sys

from . import _native


def main() -> int:
    # The command handles Ctrl-C itself, and Python must not raise it a second time.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["limno", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())

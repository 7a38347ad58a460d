"""The background owner's process. `wire.start` runs it with the folder, the lock and a socket to report on."""

import os
import sys

if __name__ == "__main__":
    if os.fork():
        os._exit(0)  # Whoever started it has no child left to wait for.
    from kgraph.owner.background import run

    run(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    os._exit(0)

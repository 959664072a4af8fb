"""The program's entry point, for the `fastnet` script and for `python -m fastnet`."""

import atexit
import gc


def run() -> None:
    # Most of a short command is imports, whose objects live to the end. Searching them for
    # garbage, as they are made and again at exit, would add a tenth to its time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from fastnet.cli import main

    main()


if __name__ == "__main__":
    run()

import os
import sys
from multiprocessing import freeze_support

from handshape_app.cli import main

if __name__ == "__main__":
    if sys.stderr is None:  # a Windows executable without a console; errors still reach the log file
        sys.stdout = sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    freeze_support()  # in the bundle, `--jobs` starts its workers through this file
    sys.exit(main())

"""The same as `ttsdata speak MODEL TEXT OUT.wav`."""

import sys

from ttsdata.cli.main import main

if __name__ == "__main__" and (status := main(["speak", *sys.argv[1:]])):
    sys.exit(status)

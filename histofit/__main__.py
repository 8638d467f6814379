"""`python -m histofit`."""

import sys

from histofit.cli import main

if __name__ == "__main__":
    sys.exit(main())

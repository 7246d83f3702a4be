"""`python -m bag_tools` is `ovood`."""

import sys

from bag_tools.cli import main

if __name__ == "__main__":
    sys.exit(main())

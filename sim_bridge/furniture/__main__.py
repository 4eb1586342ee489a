"""Prepare the furniture cache: `python -m sim_bridge.furniture`."""

import sys

from eqa_nav.errors import EqaNavError
from sim_bridge.furniture.catalogue import get_furniture_directory

if __name__ == "__main__":
    try:
        get_furniture_directory()
    except EqaNavError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)

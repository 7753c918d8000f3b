"""`python -m sot`."""

import sys

from sot.scripts.command import main

sys.exit(main())

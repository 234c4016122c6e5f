"""`python -m heddle`."""

import sys

from heddle.cli.main import main

sys.exit(main())

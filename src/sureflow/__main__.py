"""`python -m sureflow` runs the command line."""

import sys

from sureflow.cli import main

sys.exit(main())

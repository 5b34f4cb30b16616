import sys

from hsicreg.experiments.cli import main

sys.exit(main())

import sys

from paddle_matrix.cli import main

sys.exit(main())

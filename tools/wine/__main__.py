"""`python -m wine FOLDER REQUIREMENT... -- COMMAND...` sets the prefix up, and runs the command."""

import sys
from pathlib import Path

from wine.prefix import Prefix

separator = sys.argv.index("--")
folder, *requirements = sys.argv[1:separator]
program, *arguments = sys.argv[separator + 1 :]
prefix = Prefix(Path(folder).absolute())
prefix.set_up(requirements)
sys.exit(prefix.run([prefix.program(program), *arguments]))

"""Prints a header with the generated files written in, for Doxygen.

Doxygen skips an #include that stands inside a class or a namespace.
"""

import re
import sys
from pathlib import Path

header = Path(sys.argv[1])
include = re.compile(r'^#include "sphere/(generated/.*)"', re.MULTILINE)
print(include.sub(lambda found: (header.parent / found[1]).read_text(), header.read_text()))

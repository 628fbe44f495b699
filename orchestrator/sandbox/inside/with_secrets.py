"""Takes variables from the first line of input, and becomes the command.

That way they are on no command line, and not in what the engine keeps about a container.
"""

import json
import os
import sys

if __name__ == "__main__":
    line = bytearray()
    while (byte := os.read(0, 1)) not in (b"\n", b""):  # No further: the rest is the command's.
        line += byte
    os.execvpe(sys.argv[1], sys.argv[1:], {**os.environ, **json.loads(line)})

"""Gets a picture ready for the model: small enough for the channel, and for the API."""

import base64
import shlex
import sys
from pathlib import Path

from shell import Shell
from tools import BadCall

EDGE = 1568
MOST_BYTES = 700_000
READY = Path("/tmp/picture-for-the-model")


def look(shell: Shell, path: str) -> tuple[str, str]:
    """A caption, and the picture in base64. A command does the work, so it cannot hang the mind."""
    result = shell.run(shlex.join(["python3", __file__, path]), 60)
    if result.status != 0:
        raise BadCall(f"Cannot show {path}: {result.output[-300:]}")
    return result.output, base64.b64encode(READY.read_bytes()[:MOST_BYTES]).decode()


def prepare(path: Path) -> str:
    if not path.is_file():
        sys.exit("there is no plain file of that name")
    try:
        from PIL import Image, ImageOps
    except ImportError:  # Without Pillow, only what already fits can be shown.
        if path.stat().st_size > MOST_BYTES:
            sys.exit(f"it is over {MOST_BYTES:,} bytes, and nothing here can scale it")
        READY.write_bytes(path.read_bytes())
        return path.name
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    caption = "{}, {} by {} pixels".format(path.name, *picture.size)
    picture.thumbnail((EDGE, EDGE))
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    for kind, quality in (("PNG", 0), ("JPEG", 85), ("JPEG", 50), ("JPEG", 15)):
        flat.save(READY, kind, quality=quality)
        if READY.stat().st_size <= MOST_BYTES:
            break
    return caption


if __name__ == "__main__":
    sys.tracebacklimit = 0
    print(prepare(Path(sys.argv[1]).expanduser()))

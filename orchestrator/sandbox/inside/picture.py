"""picture.py SOURCE TARGET: makes a copy that fits the channel, and prints a caption."""

import sys
from pathlib import Path

EDGE = 1568
MOST_BYTES = 700_000


def prepare(path: Path, ready: Path) -> str:
    if not path.is_file():
        sys.exit("there is no plain file of that name")
    try:
        from PIL import Image, ImageOps
    except ImportError:  # Without Pillow, only what already fits can be shown.
        if path.stat().st_size > MOST_BYTES:
            sys.exit(f"it is over {MOST_BYTES:,} bytes, and nothing here can scale it")
        ready.write_bytes(path.read_bytes())
        return path.name
    picture = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
    caption = "{}, {} by {} pixels".format(path.name, *picture.size)
    picture.thumbnail((EDGE, EDGE))
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    for kind, quality in (("PNG", 0), ("JPEG", 85), ("JPEG", 50), ("JPEG", 15)):
        flat.save(ready, kind, quality=quality)
        if ready.stat().st_size <= MOST_BYTES:
            break
    return caption


if __name__ == "__main__":
    sys.tracebacklimit = 0
    print(prepare(Path(sys.argv[1]).expanduser(), Path(sys.argv[2])))

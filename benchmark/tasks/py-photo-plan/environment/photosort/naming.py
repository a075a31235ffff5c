import itertools
import re

PHOTO = re.compile(r"(?:.*/)?((\d{4})\d{4}[^/]*?)(?:~\d+)?\.jpg")


def candidates(path):
    """The places where a photo may go, best first, or None for other files."""
    match = PHOTO.fullmatch(path)
    if match is None:
        return None
    stem = f"{match[2]}/{match[1]}"
    return itertools.chain([f"{stem}.jpg"], (f"{stem}~{number}.jpg" for number in itertools.count(2)))


def sidecar(path):
    return path[: -len(".jpg")] + ".xmp"

"""Reads and writes amounts of working time, such as "1w 2d 30m"."""

import re

HOUR = 60
DAY = 8 * HOUR
WEEK = 5 * DAY
UNITS = {"w": WEEK, "d": DAY, "h": HOUR, "m": 1}
PART = re.compile(r"(\d+)([wdhm])")


def parse(text):
    """The number of minutes that text stands for."""
    words = text.lower().split()
    if not words:
        raise ValueError("empty duration")
    minutes = 0
    for word in words:
        match = PART.fullmatch(word)
        if match is None:
            raise ValueError(f"bad duration: {word}")
        minutes += int(match.group(1)) * UNITS[match.group(2)]
    return minutes


def render(minutes):
    parts = []
    for unit, size in UNITS.items():
        count, minutes = divmod(minutes, size)
        if count > 0:
            parts.append(f"{count}{unit}")
    return " ".join(parts) or "0m"


def total(entries):
    return render(sum(parse(entry) for entry in entries))

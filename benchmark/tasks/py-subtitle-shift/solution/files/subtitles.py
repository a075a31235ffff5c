"""Retimes subtitles. A cue is (start, end, text), with times in milliseconds."""


def parse_time(text):
    clock, millis = text.split(",")
    hours, minutes, seconds = (int(part) for part in clock.split(":"))
    return ((hours * 60 + minutes) * 60 + seconds) * 1000 + int(millis)


def format_time(total):
    seconds, millis = divmod(total, 1000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02d}:{minutes:02d}:{seconds:02d},{millis:03d}"


def shift(cues, offset):
    moved = []
    for start, end, text in cues:
        if end + offset <= 0:
            continue
        moved.append((max(0, start + offset), end + offset, text))
    return moved


def render(cues):
    blocks = []
    for number, (start, end, text) in enumerate(cues, 1):
        blocks.append(f"{number}\n{format_time(start)} --> {format_time(end)}\n{text}\n")
    return "\n".join(blocks)

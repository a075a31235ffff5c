SINGLE_UNITS = 160
PART_UNITS = 153
EXTENDED = set("^{}\\[]~|€")


def units(text):
    return sum(2 if char in EXTENDED else 1 for char in text)


def split(text):
    if len(text) <= SINGLE_UNITS:
        return [text]
    parts = [""]
    used = 0
    for char in text:
        if used >= PART_UNITS:
            parts.append("")
            used = 0
        parts[-1] += char
        used += units(char)
    return parts


def price(text, recipients, cents_per_part):
    return len(split(text)) * len(set(recipients)) * cents_per_part

def parse(lines, rejected=None):
    """Turns 'minute,counter' lines into pairs whose minutes rise."""
    last = None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            minute, counter = map(int, line.split(","))
            if last is not None and minute <= last:
                raise ValueError("out of order")
        except ValueError:
            if rejected is not None:
                rejected.append(number)
        else:
            last = minute
            yield minute, counter

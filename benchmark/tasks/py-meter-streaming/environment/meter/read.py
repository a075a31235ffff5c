def parse(lines, rejected=None):
    """Turns 'minute,counter' lines into pairs whose minutes rise."""
    readings = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            minute, counter = map(int, line.split(","))
            if readings and minute <= readings[-1][0]:
                raise ValueError("out of order")
        except ValueError:
            if rejected is not None:
                rejected.append(number)
        else:
            readings.append((minute, counter))
    return readings

SPIKE = 1000


def despike(readings):
    """Drops readings that stand far above both of their neighbours in the input."""
    return [
        reading
        for at, reading in enumerate(readings)
        if at in (0, len(readings) - 1) or reading[1] - max(readings[at - 1][1], readings[at + 1][1]) <= SPIKE
    ]


def usage(readings):
    """What was used up to each reading. A counter that falls has restarted from zero."""
    return [(minute, now - before if now >= before else now) for (_, before), (minute, now) in zip(readings, readings[1:])]

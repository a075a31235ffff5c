SPIKE = 1000


def despike(readings):
    """Drops readings that stand far above both of their neighbours in the input."""
    previous = None
    doubtful = False
    for reading in readings:
        if doubtful and previous[1] - reading[1] <= SPIKE:
            yield previous
        doubtful = previous is not None and reading[1] - previous[1] > SPIKE
        if not doubtful:
            yield reading
        previous = reading
    if doubtful:
        yield previous


def usage(readings):
    """What was used up to each reading. A counter that falls has restarted from zero."""
    before = None
    for minute, now in readings:
        if before is not None:
            yield minute, now - before if now >= before else now
        before = now

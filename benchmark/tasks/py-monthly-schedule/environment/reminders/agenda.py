from itertools import islice

from .expand import occurrences


def between(rule, start, first, last, skip=()):
    """The dates from first to last, both included, of a rule that begins on start."""
    found = []
    for day in islice(occurrences(rule, start), rule.times):
        if day > last:
            break
        if day >= first and day not in skip:
            found.append(day)
    return found

from datetime import timedelta

DAYS = {"day": 1, "week": 7}


def occurrences(rule, start):
    """Every date of the rule in order, ignoring its limit."""
    step = timedelta(days=DAYS[rule.unit] * rule.interval)
    day = start
    while True:
        yield day
        day += step

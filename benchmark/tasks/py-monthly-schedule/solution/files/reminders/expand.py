from calendar import monthrange
from datetime import date

from .rules import ORDINALS, WEEKDAYS

DAYS = {"day": 1, "week": 7}


def day_in_month(rule, start, year, month):
    first_weekday, length = monthrange(year, month)
    if rule.ordinal is None:
        return min(start.day, length)
    days = range(1 + (WEEKDAYS.index(rule.weekday) - first_weekday) % 7, length + 1, 7)
    index = -1 if rule.ordinal == "last" else ORDINALS.index(rule.ordinal)
    return days[index] if index < len(days) else None


def occurrences(rule, start):
    """Every date of the rule in order, ignoring its limit, until the calendar ends."""
    if rule.unit in DAYS:
        step = DAYS[rule.unit] * rule.interval
        yield from map(date.fromordinal, range(start.toordinal(), date.max.toordinal() + 1, step))
        return
    for months in range(start.year * 12 + start.month - 1, (date.max.year + 1) * 12, rule.interval):
        year, month = months // 12, months % 12 + 1
        day = day_in_month(rule, start, year, month)
        if day is not None and date(year, month, day) >= start:
            yield date(year, month, day)

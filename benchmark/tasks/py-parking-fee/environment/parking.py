from collections import namedtuple

Tariff = namedtuple("Tariff", "hourly daily_cap")

FREE_MINUTES = 15


def minutes_parked(entered, left):
    if left < entered:
        raise ValueError("left before entering")
    return (left - entered).seconds // 60


def fee(entered, left, tariff):
    """The fee in cents."""
    minutes = minutes_parked(entered, left)
    if minutes <= FREE_MINUTES:
        return 0
    days, rest = divmod(minutes, 24 * 60)
    hours = -(-rest // 60)
    return days * tariff.daily_cap + min(hours * tariff.hourly, tariff.daily_cap)


def takings(stays, tariff):
    return sum(fee(entered, left, tariff) for entered, left in stays)

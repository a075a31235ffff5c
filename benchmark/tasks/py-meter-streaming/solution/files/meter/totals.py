from .clean import despike, usage
from .read import parse


def hourly(amounts):
    """Totals per hour, empty hours included. The minutes are whole and rise strictly."""
    hour, total = None, None
    for minute, amount in amounts:
        if hour is None:
            hour = minute // 60
        while hour < minute // 60:
            yield hour, total or 0
            hour, total = hour + 1, None
        total = (total or 0) + amount
        if minute % 60 == 59:
            yield hour, total
            hour, total = hour + 1, None
    if total is not None:
        yield hour, total


def summary(hours):
    count = total = 0
    peak = most = None
    for hour, amount in hours:
        count += 1
        total += amount
        if most is None or amount > most:
            peak, most = hour, amount
    return {"hours": count, "total": total, "peak": peak}


def report(lines):
    rejected = []
    hours = list(hourly(usage(despike(parse(lines, rejected)))))
    head = [f"{len(rejected)} bad lines"] if rejected else []
    return head + ([f"{hour}: {amount}" for hour, amount in hours] if hours else ["no data"])

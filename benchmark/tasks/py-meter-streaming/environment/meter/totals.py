from .clean import despike, usage
from .read import parse


def hourly(amounts):
    """Totals per hour, empty hours included. The minutes are whole and rise strictly."""
    if not amounts:
        return []
    totals = dict.fromkeys(range(amounts[0][0] // 60, amounts[-1][0] // 60 + 1), 0)
    for minute, amount in amounts:
        totals[minute // 60] += amount
    return list(totals.items())


def summary(hours):
    return {
        "hours": len(hours),
        "total": sum(amount for _, amount in hours),
        "peak": max(hours, key=lambda hour: hour[1])[0] if hours else None,
    }


def report(lines):
    rejected = []
    hours = hourly(usage(despike(parse(lines, rejected))))
    head = [f"{len(rejected)} bad lines"] if rejected else []
    return head + ([f"{hour}: {amount}" for hour, amount in hours] if hours else ["no data"])

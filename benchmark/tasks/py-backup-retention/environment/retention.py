"""Chooses the backups to delete. A backup is named by its time: "2024-03-09T02:00"."""


def day_of(stamp):
    return stamp[:10]


def month_of(stamp):
    return stamp[:7]


def newest_per_period(stamps, period_of, count):
    """The newest backup of each of the latest `count` periods that have one."""
    kept = {}
    for stamp in sorted(stamps, reverse=True):
        period = period_of(stamp)
        if period in kept:
            continue
        if len(kept) > count:
            break
        kept[period] = stamp
    return list(kept.values())


def plan(stamps, daily, monthly, pinned=()):
    """Return (keep, delete), each oldest first. Pinned backups are always kept."""
    if daily < 0 or monthly < 0:
        raise ValueError("counts must not be negative")
    wanted = set(pinned)
    wanted.update(newest_per_period(stamps, day_of, daily))
    wanted.update(newest_per_period(stamps, month_of, monthly))
    keep = sorted(stamp for stamp in stamps if stamp in wanted)
    delete = sorted(stamp for stamp in stamps if stamp not in wanted)
    return keep, delete

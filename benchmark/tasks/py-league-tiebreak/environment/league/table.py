from collections import namedtuple

from .matches import tally

Row = namedtuple("Row", "rank team points")


def standings(teams, matches, deductions=None):
    """teams and matches may be any iterables."""
    matches = list(matches)
    points = {team: tally(team, matches)[0] - (deductions or {}).get(team, 0) for team in teams}
    order = sorted(points, key=lambda team: (-points[team], team))
    return [Row(rank, team, points[team]) for rank, team in enumerate(order, 1)]

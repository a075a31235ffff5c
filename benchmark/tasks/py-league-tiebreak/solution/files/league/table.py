from collections import namedtuple

from .matches import tally

Row = namedtuple("Row", "rank team points")


def split(teams, key):
    keys = {team: key(team) for team in teams}
    return [sorted(team for team in keys if keys[team] == value) for value in sorted(set(keys.values()), reverse=True)]


def separate(teams, matches):
    among = [match for match in matches if match.home in teams and match.away in teams and (match.score or match.forfeit)]
    if len({frozenset(match[:2]) for match in among}) == len(teams) * (len(teams) - 1) // 2:
        groups = split(teams, lambda team: tally(team, among)[:2])
        if len(groups) > 1:
            return [part for group in groups for part in separate(group, matches)]
    return split(teams, lambda team: tally(team, matches)[1:])


def standings(teams, matches, deductions=None):
    """teams and matches may be any iterables."""
    matches = list(matches)
    points = {team: tally(team, matches)[0] - (deductions or {}).get(team, 0) for team in teams}
    rows = []
    for level in split(points, points.get):
        for group in separate(level, matches):
            rank = len(rows) + 1
            rows.extend(Row(rank, team, points[team]) for team in group)
    return rows

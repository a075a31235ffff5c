from collections import namedtuple

# score is (home goals, away goals), or None. forfeit names the team that gave the match up.
Match = namedtuple("Match", "home away score forfeit", defaults=(None, None))


def tally(team, matches):
    """Points, goal difference and goals scored."""
    points = difference = goals = 0
    for match in matches:
        if team not in (match.home, match.away):
            continue
        if match.forfeit:
            points += 0 if match.forfeit == team else 3
        elif match.score:
            ours, theirs = match.score if team == match.home else match.score[::-1]
            points += 3 if ours > theirs else int(ours == theirs)
            difference += ours - theirs
            goals += ours
    return points, difference, goals

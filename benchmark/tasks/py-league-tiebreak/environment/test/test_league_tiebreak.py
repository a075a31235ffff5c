import unittest

import league
from league import Match, promoted, standings


def games(text):
    """'ab21' means that a beat b 2-1."""
    return [Match(game[0], game[1], (int(game[2]), int(game[3]))) for game in text.split()]


def ranks(*args):
    return " ".join(f"{row.rank}{row.team}" for row in standings(*args))


class LeagueTiebreakTest(unittest.TestCase):
    def test_the_meeting_decides(self):
        self.assertEqual(ranks("abc", games("ba10 ac50")), "1b 2a 3c")

    def test_a_shared_rank(self):
        self.assertEqual(ranks("ab", games("ab11")), "1a 1b")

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

    def test_goal_difference_among_the_level_teams(self):
        self.assertEqual(ranks("abcd", iter(games("ba10 ac30 cb10 bd90 ad10 cd10"))), "1a 2b 3c 4d")

    def test_smaller_groups_start_again(self):
        self.assertEqual(ranks("abcd", games("ba20 ac30 cb10 ad90 bd10 cd10")), "1b 2a 3c 4d")

    def test_a_group_that_cannot_be_split(self):
        self.assertEqual(ranks("abcd", games("ba10 ac43 cb10")), "1a 1c 3b 4d")
        self.assertEqual(ranks("abcd", games("ba10 ac43 cb10 bd20 ad10 cd10")), "1b 2a 2c 4d")

    def test_unplayed_fixtures_are_not_meetings(self):
        matches = games("ab10 bc10 cd50 ab00 ab00") + [Match("a", "c")]
        self.assertEqual(ranks("abcd", matches, {"a": 2, "b": 2}), "1c 2a 3b 4d")

    def test_no_going_back(self):
        self.assertEqual(ranks("abcd", games("ba10 ad10 db10 cd90"), {"d": 1}), "1c 2a 2b 4d")

    def test_forfeits(self):
        self.assertEqual(ranks("abc", games("ac50") + [Match("a", "b", None, "a")]), "1b 2a 3c")
        self.assertEqual(ranks("abc", games("bc10") + [Match("a", "c", (7, 0), "c")]), "1b 2a 3c")

    def test_promotion(self):
        table = standings("dcba", games("ad20 bd10 cd10"))
        self.assertEqual([promoted(table, places) for places in (0, 1, 3, 4, 9)], [list(names) for names in ("", "a", "abc", "abcd", "abcd")])
        with self.assertRaises(league.PlayoffNeeded) as caught:
            promoted(table, 2)
        self.assertEqual(caught.exception.teams, ["b", "c"])

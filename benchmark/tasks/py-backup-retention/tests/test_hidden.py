import unittest

from retention import plan

MARCH = [f"2024-03-0{day}T02:00" for day in range(1, 7)]


class BackupRetentionTest(unittest.TestCase):
    def test_fewer_backups_than_the_limit(self):
        self.assertEqual(plan(MARCH[:2], daily=3, monthly=0), (MARCH[:2], []))

    def test_keeps_three_days(self):
        self.assertEqual(plan(MARCH, daily=3, monthly=0), (MARCH[3:], MARCH[:3]))

    def test_monthly(self):
        stamps = ["2024-01-31T02:00", "2024-02-01T02:00", "2024-02-20T02:00"] + MARCH
        self.assertEqual(plan(stamps, daily=1, monthly=2)[0], ["2024-02-20T02:00", MARCH[-1]])

    def test_zero_keeps_only_pinned(self):
        self.assertEqual(plan(MARCH, daily=0, monthly=0, pinned=[MARCH[1]])[0], [MARCH[1]])

    def test_newest_of_a_day(self):
        self.assertEqual(plan(["2024-03-06T14:00"] + MARCH, daily=2, monthly=0)[0], [MARCH[4], "2024-03-06T14:00"])

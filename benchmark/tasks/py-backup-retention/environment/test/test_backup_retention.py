import unittest

from retention import plan

MARCH = [f"2024-03-0{day}T02:00" for day in range(1, 7)]


class BackupRetentionTest(unittest.TestCase):
    def test_fewer_backups_than_the_limit(self):
        self.assertEqual(plan(MARCH[:2], daily=3, monthly=0), (MARCH[:2], []))

    def test_keeps_three_days(self):
        self.assertEqual(plan(MARCH, daily=3, monthly=0), (MARCH[3:], MARCH[:3]))

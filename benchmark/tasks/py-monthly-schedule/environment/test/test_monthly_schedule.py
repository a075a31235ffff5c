import unittest
from datetime import date

from reminders import between, describe, parse


def dates(text, start, last, first="2000-01-01", skip=()):
    day = date.fromisoformat
    found = between(parse(text), day(start), day(first), day(last), [day(item) for item in skip])
    return " ".join(item.isoformat() for item in found)


class MonthlyScheduleTest(unittest.TestCase):
    def test_weekly(self):
        self.assertEqual(dates("every 2 weeks", "2024-01-01", "2024-01-29"), "2024-01-01 2024-01-15 2024-01-29")

    def test_monthly(self):
        self.assertEqual(dates("every month", "2024-11-15", "2025-01-31"), "2024-11-15 2024-12-15 2025-01-15")

    def test_second_tuesday(self):
        self.assertEqual(dates("every month on the 2nd tue", "2024-01-01", "2024-02-29"), "2024-01-09 2024-02-13")

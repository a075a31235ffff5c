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

    def test_short_months(self):
        self.assertEqual(dates("every month", "2024-01-31", "2024-04-30"), "2024-01-31 2024-02-29 2024-03-31 2024-04-30")
        self.assertEqual(dates("every 24 months", "2024-02-29", "2028-12-31"), "2024-02-29 2026-02-28 2028-02-29")

    def test_interval_counts_from_the_start_month(self):
        self.assertEqual(dates("every 2 months on the 1st mon, 2 times", "2024-01-10", "2025-01-01"), "2024-03-04 2024-05-06")

    def test_missing_fifth_days_are_not_counted(self):
        self.assertEqual(dates("every month on the 5th fri, 3 times", "2024-01-01", "2025-12-31"), "2024-03-29 2024-05-31 2024-08-30")

    def test_last_weekday(self):
        self.assertEqual(dates("every month on the last thu", "2024-01-25", "2024-03-31"), "2024-01-25 2024-02-29 2024-03-28")

    def test_skipped_and_earlier_dates_are_counted(self):
        self.assertEqual(dates("every month, 3 times", "2024-01-05", "2025-01-01", "2024-02-01", ["2024-02-05"]), "2024-03-05")

    def test_a_rule_that_never_occurs(self):
        self.assertEqual(dates("every 48 months on the 5th mon", "2023-02-01", "2040-01-01"), "")

    def test_describe_is_canonical(self):
        self.assertEqual(describe(parse("Every 1  months ON the LAST Fri, 2 times")), "every month on the last fri, 2 times")
        self.assertEqual(describe(parse("every 3 month")), "every 3 months")
        self.assertEqual(describe(parse("every 2 days, 4 times")), "every 2 days, 4 times")

    def test_malformed_rules(self):
        for text in ("week on the 1st mon", "month on the 6th mon", "month on the 2st mon", "0 months", "month on the last"):
            with self.assertRaises(ValueError):
                parse("every " + text)

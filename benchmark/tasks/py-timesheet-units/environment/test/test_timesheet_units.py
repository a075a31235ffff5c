import unittest

from timesheet import parse, render, total


class TimesheetUnitsTest(unittest.TestCase):
    def test_hours_and_minutes(self):
        self.assertEqual(parse("2h 15m"), 135)

    def test_a_week(self):
        self.assertEqual(parse("1w"), 2400)

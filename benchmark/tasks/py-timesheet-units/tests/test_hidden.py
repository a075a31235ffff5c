import unittest

from timesheet import parse, render, total


class TimesheetUnitsTest(unittest.TestCase):
    def test_hours_and_minutes(self):
        self.assertEqual(parse("2h 15m"), 135)

    def test_a_week(self):
        self.assertEqual(parse("1w"), 2400)

    def test_days_roll_over_into_weeks(self):
        self.assertEqual(total(["3d", "3d 4h", "270m"]), "1w 2d 30m")

    def test_mixed_units(self):
        self.assertEqual(parse("2W 1d"), 5280)

    def test_render_edges(self):
        self.assertEqual(render(0), "0m")
        self.assertEqual(render(2399), "4d 7h 59m")

    def test_bad_input(self):
        for text in ("", "3x", "h"):
            with self.assertRaises(ValueError):
                parse(text)

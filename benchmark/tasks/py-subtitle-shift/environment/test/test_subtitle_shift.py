import unittest

from subtitles import format_time, parse_time, render, shift

CUES = [(500, 2000, "Hello."), (3000, 4500, "Anyone there?")]


class SubtitleShiftTest(unittest.TestCase):
    def test_times_round_trip(self):
        self.assertEqual(format_time(parse_time("01:02:03,004")), "01:02:03,004")

    def test_start_is_clamped(self):
        self.assertEqual(shift(CUES, -1000), [(0, 1000, "Hello."), (2000, 3500, "Anyone there?")])

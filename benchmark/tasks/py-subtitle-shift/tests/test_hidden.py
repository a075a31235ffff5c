import unittest

from subtitles import format_time, parse_time, render, shift

CUES = [(500, 2000, "Hello."), (3000, 4500, "Anyone there?")]


class SubtitleShiftTest(unittest.TestCase):
    def test_times_round_trip(self):
        self.assertEqual(format_time(parse_time("01:02:03,004")), "01:02:03,004")

    def test_start_is_clamped(self):
        self.assertEqual(shift(CUES, -1000), [(0, 1000, "Hello."), (2000, 3500, "Anyone there?")])

    def test_cue_ending_at_zero_is_dropped(self):
        self.assertEqual(render(shift(CUES, -2000)), "1\n00:00:01,000 --> 00:00:02,500\nAnyone there?\n")

    def test_last_millisecond_is_kept(self):
        self.assertEqual(shift(CUES, -4499), [(0, 1, "Anyone there?")])

    def test_everything_is_dropped(self):
        self.assertEqual(shift(CUES, -9000), [])

    def test_shift_later(self):
        self.assertEqual(shift(CUES[:1], 250), [(750, 2250, "Hello.")])

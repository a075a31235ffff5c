import unittest

from meter import despike, hourly, parse, report, summary, usage


def feed(*items):
    yield from items
    raise AssertionError("read too far")


class MeterStreamingTest(unittest.TestCase):
    def test_a_report(self):
        self.assertEqual(report(["0,10", "30,15", "70,18"]), ["0: 5", "1: 3"])

    def test_usage_is_lazy(self):
        self.assertEqual(next(usage(parse(feed("0,10", "30,15")))), (30, 5))

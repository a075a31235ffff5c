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

    def test_nothing_is_read_early(self):
        for stage in (parse, despike, usage, hourly):
            result = stage(feed())
            self.assertIs(iter(result), result)
            self.assertEqual(list(stage(iter(()))), [])

    def test_readings_wait_only_when_in_doubt(self):
        readings = [(0, 5000), (1, 6000), (2, 9000), (3, 8000), (4, 9500), (5, 10)]
        for read, kept in ((1, [0]), (2, [0, 1]), (4, [0, 1, 2, 3]), (6, [0, 1, 2, 3, 5])):
            result = despike(feed(*readings[:read]))
            self.assertEqual([next(result)[0] for _ in kept], kept)

    def test_spikes_go_by_the_input(self):
        self.assertEqual([minute for minute, _ in despike(enumerate([0, 5000, 3000, 0, 7000]))], [0, 2, 3, 4])

    def test_hours_come_out_when_settled(self):
        result = hourly(feed((61, 2), (200, 1), (239, 4)))
        self.assertEqual([next(result) for _ in range(3)], [(1, 2), (2, 0), (3, 5)])
        self.assertEqual(list(hourly(iter([(59, 1), (179, 0)]))), [(0, 1), (1, 0), (2, 0)])
        self.assertEqual(list(hourly(iter([(59, 1), (60, 0)]))), [(0, 1), (1, 0)])

    def test_bad_lines(self):
        rejected = []
        result = parse(feed("0,0", "", "0,1", "x", "1,2"), rejected)
        self.assertEqual((next(result), next(result), rejected), ((0, 0), (1, 2), [3, 4]))
        self.assertEqual(report(iter(["0,0", "x"])), ["1 bad lines", "no data"])

    def test_summary(self):
        self.assertEqual(summary(iter([(4, 0), (5, 0)])), {"hours": 2, "total": 0, "peak": 4})
        self.assertEqual(summary(iter(())), {"hours": 0, "total": 0, "peak": None})

    def test_memory_stays_flat(self):
        import tracemalloc

        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        result = summary(hourly(usage(despike(parse(f"{n * 60},{n}" for n in range(10001))))))
        self.assertLess(tracemalloc.get_traced_memory()[1], 200_000)
        self.assertEqual(result, {"hours": 10000, "total": 10000, "peak": 1})

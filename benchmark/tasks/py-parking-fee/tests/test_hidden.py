import unittest
from datetime import datetime, timedelta

from parking import Tariff, fee


def cost(**stay):
    entered = datetime(2024, 5, 3, 9)
    return fee(entered, entered + timedelta(**stay), Tariff(200, 1500))


class ParkingFeeTest(unittest.TestCase):
    def test_short_stays(self):
        self.assertEqual([cost(minutes=15), cost(minutes=61), cost(hours=12)], [0, 400, 1500])

    def test_a_weekend(self):
        self.assertEqual(cost(days=2, minutes=40), 3200)

    def test_whole_days(self):
        self.assertEqual([cost(days=1), cost(days=1, minutes=5), cost(days=3, hours=20)], [1500, 1700, 6000])

    def test_one_second_more(self):
        self.assertEqual([cost(minutes=15, seconds=1), cost(hours=1), cost(hours=1, seconds=1), cost(days=1, seconds=1)], [200, 200, 400, 1700])

    def test_leaving_before_entering(self):
        self.assertRaises(ValueError, cost, minutes=-1)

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

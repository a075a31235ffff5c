import unittest

from shipping import band_price, quote


class ShippingBandsTest(unittest.TestCase):
    def test_inside_a_band(self):
        self.assertEqual(quote(1200, 2000), 590)

    def test_at_the_limit(self):
        self.assertEqual(quote(500, 2000), 390)

import unittest

from shipping import band_price, quote


class ShippingBandsTest(unittest.TestCase):
    def test_inside_a_band(self):
        self.assertEqual(quote(1200, 2000), 590)

    def test_at_the_limit(self):
        self.assertEqual(quote(500, 2000), 390)

    def test_every_limit(self):
        self.assertEqual([band_price(g) for g in (501, 2000, 2001, 5000, 5001, 20000)], [590, 590, 890, 890, 1490, 1490])

    def test_out_of_range(self):
        for grams in (0, 20001):
            with self.assertRaises(ValueError):
                band_price(grams)

    def test_bulky_express(self):
        self.assertEqual(quote(100, 0, size=(10, 20, 50), express=True), 885)

    def test_free_shipping(self):
        self.assertEqual(quote(300, 7500), 0)
        self.assertEqual(quote(300, 7500, express=True), 195)

import unittest

from ledger import allocate, postings


class LedgerRoundingTest(unittest.TestCase):
    def test_even_split(self):
        self.assertEqual(allocate(900, [1, 2]), [300, 600])

    def test_no_cent_is_lost(self):
        self.assertEqual(allocate(100, [1, 1, 1]), [34, 33, 33])

    def test_largest_loss_comes_first(self):
        self.assertEqual(allocate(10, [4, 2, 1]), [6, 3, 1])
        self.assertEqual(allocate(100, [3, 1, 2]), [50, 17, 33])

    def test_no_cent_is_invented(self):
        self.assertEqual(allocate(2, [0, 1, 1, 1]), [0, 1, 1, 0])

    def test_refund(self):
        self.assertEqual(postings(-200, {"a": 1, "b": 1, "c": 0, "d": 1}), [("a", "-0.67"), ("b", "-0.67"), ("d", "-0.66")])

    def test_bad_weights(self):
        with self.assertRaises(ValueError):
            allocate(5, [0, 0])

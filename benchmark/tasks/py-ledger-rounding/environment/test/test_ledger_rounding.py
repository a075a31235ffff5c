import unittest

from ledger import allocate, postings


class LedgerRoundingTest(unittest.TestCase):
    def test_even_split(self):
        self.assertEqual(allocate(900, [1, 2]), [300, 600])

    def test_no_cent_is_lost(self):
        self.assertEqual(allocate(100, [1, 1, 1]), [34, 33, 33])

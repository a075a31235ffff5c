import unittest

from helpsearch import HelpCentre


def centre(**articles):
    result = HelpCentre()
    for key, text in articles.items():
        result.save(key, text)
    return result


class HelpSearchTest(unittest.TestCase):
    def test_ranking(self):
        self.assertEqual(centre(a="refund", b="refund refund", c="other").search("Refund"), ["b", "a"])

    def test_one_search_does_not_spoil_the_next(self):
        site = centre(a="card payment", b="card lost")
        self.assertEqual(site.search("card payment"), ["a"])
        self.assertEqual(site.search("card"), ["a", "b"])

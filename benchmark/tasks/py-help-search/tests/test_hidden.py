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

    def test_exclusions_do_not_spoil_the_index(self):
        site = centre(a="card payment", b="card lost")
        self.assertEqual(site.search("card -lost"), ["a"])
        self.assertEqual(site.search("card"), ["a", "b"])

    def test_edits_and_deletions(self):
        site = centre(a="old words")
        site.save("a", "new words")
        self.assertEqual(site.search("old"), [])
        site.delete("a")
        site.delete("a")
        self.assertEqual(site.search("old") + site.search("words"), [])

    def test_edits_reach_cached_searches(self):
        site = centre(a="card lost")
        self.assertEqual(site.search("card -lost"), [])
        site.save("a", "card found")
        self.assertEqual(site.search("card -lost"), ["a"])
        site.save("b", "card card")
        self.assertEqual(site.search("card -lost"), ["b", "a"])

    def test_limits_and_callers_do_not_spoil_the_cache(self):
        site = centre(a="x", b="x", c="x")
        self.assertEqual(site.search("x", limit=1), ["a"])
        site.search("x").clear()
        self.assertEqual(site.search("x"), ["a", "b", "c"])
        self.assertEqual(site.search("x", limit=2), ["a", "b"])

    def test_case_and_accents(self):
        site = centre(a="Stra\u00dfe", b="re\u0301sume\u0301s", c="caf\u00e9s")
        self.assertEqual([site.search(text) for text in ("STRASSE", "resumes", "CAFE\u0301S", "re")], [["a"], ["b"], ["c"], []])

    def test_repeats_are_cached(self):
        site = centre(a="x")
        self.assertEqual([site.search("x"), site.search("y")], [["a"], []])
        before = site.index.lookups
        self.assertEqual([site.search("x"), site.search("y")], [["a"], []])
        self.assertEqual(site.index.lookups, before)
        self.assertGreater(before, 0)

import unittest

from wiki import Wiki, WikiError


def make(pages):
    wiki = Wiki()
    for title, text in pages.items():
        wiki.save(title, text)
    return wiki


class WikiRenameTest(unittest.TestCase):
    def test_a_rename(self):
        wiki = make({"Home": "See [[Team]].", "Team": "us", "Team/Rota": "days"})
        wiki.rename("Team", "Crew")
        self.assertEqual(wiki.titles(), ["Crew", "Crew/Rota", "Home"])
        self.assertEqual(wiki.text("Home"), "See [[Crew]].")

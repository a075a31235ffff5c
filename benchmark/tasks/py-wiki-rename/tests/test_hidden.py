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

    def test_only_real_links_change(self):
        rest = r" `[[Team]]` \[[Team]] [[Teamwork]] [[Team/Gone]] [[Home|Team]]"
        wiki = make({"Home": "`x` [[ team #A b| Team ]] [[TEAM / on_call|x]]" + rest, "Team": "", "Team/On Call": "", "Teamwork": ""})
        wiki.rename("team", "Crew")
        self.assertEqual(wiki.text("Home"), "`x` [[Crew#A b| Team ]] [[Crew/On Call|x]]" + rest)
        self.assertEqual(len(wiki.history("Home")), 2)
        self.assertIn("Teamwork", wiki.titles())

    def test_spellings_of_different_length(self):
        wiki = make({"Straße": "", "STRASSE/Nord_Ost": ""})
        wiki.rename(" strasse ", "Weg")
        self.assertEqual(wiki.titles(), ["Weg", "Weg/Nord_Ost"])

    def test_only_the_spelling_changes(self):
        wiki = make({"faq": "q", "A": "[[FAQ]]", "B": "[[faq]]"})
        wiki.rename("faq", "FAQ")
        self.assertEqual([wiki.history(title) for title in wiki.titles()], [["[[FAQ]]"], ["[[faq]]", "[[FAQ]]"], ["q"]])
        self.assertEqual(wiki.titles(), ["A", "B", "FAQ"])

    def test_moving_below_itself(self):
        wiki = make({"T": "[[T]] [[T/Old]]", "T/Old": "sub"})
        wiki.rename("T", "T/Old")
        self.assertEqual(wiki.history("T/Old"), ["[[T]] [[T/Old]]", "[[T/Old]] [[T/Old/Old]]"])
        self.assertEqual(wiki.history("T/Old/Old"), ["sub"])

    def test_refusals(self):
        wiki = make({"A": "[[A/x]]", "A/x": "", "B/X": ""})
        for old, new in (("A", "B"), ("B", "C"), ("A", "C|D"), ("A", "C/")):
            self.assertRaises(WikiError, wiki.rename, old, new)
        self.assertEqual((wiki.titles(), wiki.history("A")), (["A", "A/x", "B/X"], ["[[A/x]]"]))

    def test_backlinks(self):
        wiki = make({"A": "[[Home]] [[Nowhere]]", "Home": "[[A]]", "Early": "[[B]]"})
        wiki.rename("A", "B")
        self.assertEqual([wiki.backlinks(title) for title in ("A", "B", "Home", "Nowhere")], [[], ["Early", "Home"], ["B"], ["B"]])
        wiki.save("B", "")
        self.assertEqual(wiki.backlinks("Home"), [])

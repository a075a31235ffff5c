import unittest

from catering import Book, RecipeError, shopping_list


def flour(book, menu, pantry=(), pack=("1", "g")):
    return shopping_list(book, menu, pantry, {"Flour": pack}).get("flour")


class CateringListTest(unittest.TestCase):
    def setUp(self):
        self.book = Book()
        self.book.define("Dough", 3, [("100", "g", "flour")])

    def test_asking_twice(self):
        self.assertEqual([flour(self.book, [("dough", 4)]) for _ in range(2)], [134, 134])

    def test_whole_packs(self):
        self.assertEqual(flour(self.book, [("dough", 30)], pack=("0.5", "kg")), 2)

    def test_an_ingredient_by_several_routes(self):
        self.book.define("base", 1, [("3", "portions", "dough"), ("5", "g", "Flour "), ("5", "g", "flour")])
        self.book.define("pie", 2, [("1", "portions", "BASE"), ("6", "portions", "dough")])
        self.assertEqual(flour(self.book, [("pie", 2), ("dough", 1), ("dough", 2)]), 410)

    def test_corrections_reach_every_level(self):
        self.book.define("base", 1, [("3", "portions", "dough")])
        self.book.define("pie", 1, [("1", "portions", "base")])
        self.assertEqual(flour(self.book, [("pie", 1)]), 100)
        self.book.define(" dough", 3, [("70", "g", "flour")])
        self.assertEqual(flour(self.book, [("pie", 1)]), 70)

    def test_the_book_recovers_from_errors(self):
        self.book.define("pie", 1, [("3", "portions", "dough")])
        for inner in ("pie", "unknown"):
            self.book.define("dough", 3, [("1", "portions", inner)])
            self.assertRaises(RecipeError, flour, self.book, [("pie", 1)])
            self.book.define("dough", 3, [("9", "g", "flour")])
            self.assertEqual(flour(self.book, [("pie", 1)]), 9)

    def test_exact_arithmetic(self):
        self.book.define("dusting", 1, [("0.1", "g", "flour")])
        self.assertEqual(flour(self.book, [("dusting", 10)]), 1)
        self.assertEqual(flour(self.book, [("dusting", 3)], pack=("0.3", "g")), 1)

    def test_the_pantry(self):
        pantry = [("30", "g", " Flour"), ("0.05", "kg", "flour"), ("20", "g", "flour"), ("1", "l", "milk")]
        self.assertEqual(shopping_list(self.book, [("dough", 3)], pantry, {"flour": ("1", "kg")}), {})
        self.assertEqual(flour(self.book, [("dough", 6)], pantry), 100)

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

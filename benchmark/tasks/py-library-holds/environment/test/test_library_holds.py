import unittest

from lending import LendingError, Library


def queue(members):
    library = Library()
    library.add_copies("atlas")
    library.borrow("z", "atlas")
    for member in members:
        library.hold(member, "atlas")
    return library


class LibraryHoldsTest(unittest.TestCase):
    def test_a_returned_copy_is_set_aside(self):
        library = queue("ab")
        library.give_back("z", "atlas")
        self.assertEqual((library.ready("a"), library.ready("b")), ({"atlas": 3}, {}))
        self.assertRaises(LendingError, library.borrow, "b", "atlas")
        self.assertEqual(library.borrow("a", "atlas"), 21)

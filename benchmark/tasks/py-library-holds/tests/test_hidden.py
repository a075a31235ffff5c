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

    def test_holds_lapse_one_after_another(self):
        library = queue("abc")
        library.give_back("z", "atlas")
        library.advance(9)
        self.assertEqual([library.ready(member) for member in "abc"], [{}, {}, {"atlas": 11}])
        library.advance(2)
        self.assertEqual(library.available("atlas"), 0)
        library.advance(1)
        self.assertEqual(library.available("atlas"), 1)
        library.hold("a", "atlas")
        self.assertEqual(library.ready("a"), {"atlas": 15})

    def test_blocked_members_keep_their_place(self):
        library = queue("abc")
        library.block("a")
        library.give_back("z", "atlas")
        library.unblock("a")
        library.advance(1)
        library.cancel("b", "atlas")
        self.assertEqual([library.ready(member) for member in "abc"], [{"atlas": 4}, {}, {}])

    def test_new_copies_and_unblocking_serve_the_queue(self):
        library = queue("abc")
        library.block("a")
        library.add_copies("atlas", 3)
        self.assertEqual((library.available("atlas"), library.ready("c")), (1, {"atlas": 3}))
        library.advance(2)
        library.unblock("a")
        self.assertEqual(library.ready("a"), {"atlas": 5})

    def test_renewals(self):
        library = queue("a")
        self.assertRaises(LendingError, library.renew, "z", "atlas")
        library.block("a")
        self.assertEqual(library.renew("z", "atlas"), 42)
        library.unblock("a")
        library.add_copies("atlas")
        self.assertEqual(library.renew("z", "atlas"), 63)

    def test_refusals(self):
        library = queue("ab")
        library.add_copies("atlas")
        library.block("a")
        for call, member in ((library.hold, "a"), (library.hold, "b"), (library.hold, "z"), (library.cancel, "q"), (library.borrow, "a")):
            self.assertRaises(LendingError, call, member, "atlas")
        self.assertEqual(library.ready("a"), {"atlas": 3})
        library.unblock("a")
        library.borrow("a", "atlas")
        self.assertEqual((library.ready("a"), library.available("atlas")), ({}, 0))

import unittest

from boxoffice import BookingError, BoxOffice, Store


def setup():
    store, sent = Store(), []
    office = BoxOffice(store, lambda name, seats: sent.append((name, seats)))
    office.open_account("ana", 100)
    office.open_account("bo", 30)
    return store, office, sent


class SeatRollbackTest(unittest.TestCase):
    def test_a_booking(self):
        store, office, sent = setup()
        office.book("ana", ["A1"])
        self.assertEqual(store.get("account:ana"), {"credit": 70, "seats": ["A1"]})
        self.assertEqual(sent, [("ana", ["A1"])])

    def test_a_failed_booking_costs_nothing(self):
        store, office, sent = setup()
        with self.assertRaises(BookingError):
            office.book("bo", ["A1", "A2"])
        self.assertEqual(store.get("account:bo"), {"credit": 30, "seats": []})
        self.assertEqual((store.get("seat:A1"), sent), (None, []))

    def test_a_group_is_all_or_nothing(self):
        store, office, sent = setup()
        with self.assertRaises(BookingError):
            office.book_group([("ana", ["A1", "A2"]), ("ana", ["A3"]), ("bo", ["A1"])])
        self.assertEqual(store.get("account:ana"), {"credit": 100, "seats": []})
        self.assertEqual((store.get("seat:A3", "free"), sent), ("free", []))

    def test_a_failed_choice_sends_nothing(self):
        store, office, sent = setup()
        with store.transaction():
            office.book("bo", ["A2"])
            self.assertEqual(office.book_first_free("ana", [["A1", "A2"], ["B1"]]), ["B1"])
            self.assertEqual(sent, [])
        self.assertEqual(sent, [("bo", ["A2"]), ("ana", ["B1"])])
        self.assertEqual(store.get("account:ana"), {"credit": 70, "seats": ["B1"]})

    def test_deletions_and_none_are_restored(self):
        store = Store()
        store.put("a", 1)
        store.put("none", None)
        with self.assertRaises(ValueError), store.transaction():
            store.delete("a")
            store.delete("missing")
            store.put("none", 2)
            with store.transaction():
                store.put("a", 3)
            raise ValueError
        self.assertEqual([store.get(key, "absent") for key in ("a", "none", "missing")], [1, None, "absent"])

    def test_values_are_detached(self):
        store, value = Store(), {"list": [1]}
        store.put("a", value)
        value["list"].append(2)
        store.get("a")["list"].append(3)
        self.assertEqual(store.get("a"), {"list": [1]})

    def test_any_exception_rolls_back(self):
        store = Store()
        with self.assertRaises(KeyboardInterrupt), store.transaction():
            store.put("a", 1)
            raise KeyboardInterrupt
        self.assertEqual(store.get("a"), None)

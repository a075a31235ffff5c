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

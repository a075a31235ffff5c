PRICE = 30


class BookingError(Exception):
    pass


class BoxOffice:
    def __init__(self, store, send):
        self.store = store
        self.send = send

    def open_account(self, name, credit):
        self.store.put(f"account:{name}", {"credit": credit, "seats": []})

    def book(self, name, seats):
        with self.store.transaction():
            self.store.after_commit(lambda: self.send(name, seats))
            for seat in seats:
                self.take(name, seat)

    def take(self, name, seat):
        if self.store.get(f"seat:{seat}") is not None:
            raise BookingError(f"{seat} is taken")
        self.store.put(f"seat:{seat}", name)
        account = self.store.get(f"account:{name}")
        if account is None or account["credit"] < PRICE:
            raise BookingError(f"{name} cannot pay")
        account["credit"] -= PRICE
        account["seats"].append(seat)
        self.store.put(f"account:{name}", account)

    def book_group(self, requests):
        with self.store.transaction():
            for name, seats in requests:
                self.book(name, seats)

    def book_first_free(self, name, choices):
        """Book the first block of seats that can be had, and return it."""
        with self.store.transaction():
            for seats in choices:
                try:
                    self.book(name, seats)
                except BookingError:
                    continue
                return seats
            raise BookingError("nothing is free")

import unittest

from contactsync import Feed, Phone, Server


class World:
    """A server with a clock that we set, and a phone that reaches it through us."""

    def __init__(self, keys="", now=100):
        self.now = now
        self.server = Server(lambda: self.now)
        self.feed = Feed(self.server)
        self.phone = Phone()
        for key in keys:
            self.server.save(key, {"name": key})

    def page(self, cursor, size):
        if len(self.pages) == self.drop_after:
            raise ConnectionError
        self.pages.append(self.feed.page(cursor, size))
        return self.pages[-1]

    def sync(self, size=2, drop_after=50):
        self.pages, self.drop_after = [], drop_after
        self.phone.sync(self, size)
        return sorted(self.phone.contacts)


class ContactSyncTest(unittest.TestCase):
    def test_a_small_sync(self):
        self.assertEqual(World("ab").sync(), ["a", "b"])

    def test_a_bulk_import(self):
        self.assertEqual(World("abcde").sync(), list("abcde"))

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

    def test_edits_in_the_second_of_the_last_sync(self):
        world = World("mn", now=0)
        self.assertEqual(world.sync(), ["m", "n"])
        world.server.save("a", {})
        world.server.save("n", {"phone": "1"})
        world.server.delete("m")
        world.sync(size=1)
        self.assertEqual(world.phone.contacts, {"a": {}, "n": {"phone": "1"}})
        self.assertEqual(world.server.snapshot(), world.phone.contacts)

    def test_deletions_arrive_even_for_unseen_contacts(self):
        world = World("ab")
        world.sync()
        world.now += 1
        world.server.save("c", {})
        for key in "ac?":
            world.server.delete(key)
        self.assertEqual(world.sync(), ["b"])
        world.server.save("a", {})
        self.assertEqual(world.sync(), ["a", "b"])

    def test_an_interrupted_sync_leaves_no_gap(self):
        world = World("abcde")
        with self.assertRaises(ConnectionError):
            world.sync(drop_after=1)
        self.assertEqual(world.sync(), list("abcde"))

    def test_syncing_stays_incremental(self):
        world = World("abcdefghijkl")
        self.assertEqual(world.sync(size=5), list("abcdefghijkl"))
        for page in world.pages:
            self.assertLessEqual(len(page.changes), 5)
            self.assertIsInstance(page.cursor, str)
        for _ in range(3):
            world.sync()
            self.assertEqual(sum(len(page.changes) for page in world.pages), 0)
        world.server.save("c", {})
        world.sync()
        self.assertEqual(sum(len(page.changes) for page in world.pages), 1)

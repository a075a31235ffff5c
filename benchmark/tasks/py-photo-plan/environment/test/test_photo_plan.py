import unittest

import photosort
from photosort import Disk


class PhotoPlanTest(unittest.TestCase):
    def test_organize(self):
        disk = Disk({"in/20240101.jpg": b"a", "notes.txt": b""})
        self.assertEqual(photosort.organize(disk), {"moved": 1, "deleted": 0})
        self.assertEqual(disk.paths(), ["2024/20240101.jpg", "notes.txt"])

    def test_a_plan_changes_nothing(self):
        disk = Disk({"in/20240101.jpg": b"a"})
        self.assertEqual(photosort.plan(disk), [("move", "in/20240101.jpg", "2024/20240101.jpg")])
        self.assertEqual(disk.paths(), ["in/20240101.jpg"])

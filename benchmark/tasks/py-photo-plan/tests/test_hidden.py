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

    def remote(self, files):
        from types import SimpleNamespace

        disk = Disk(files)
        self.reads = []

        def read(path):
            self.reads.append(path)
            return disk.read(path)

        return SimpleNamespace(paths=lambda: disk.paths(), exists=lambda path: disk.exists(path), read=read, move=lambda a, b: disk.move(a, b), delete=lambda path: disk.delete(path))

    def test_later_steps_see_earlier_ones(self):
        files = {"a/20240101.jpg": b"1", "b/20240101.jpg": b"2", "c/20240101.jpg": b"2", "c/20240101.xmp": b"", "d/20240101.jpg": b"2", "d/20240101.xmp": b"", "e/20230101.jpg": b"3"}
        disk = self.remote(files)
        self.assertEqual(photosort.plan(disk), [
            ("move", "a/20240101.jpg", "2024/20240101.jpg"),
            ("move", "b/20240101.jpg", "2024/20240101~2.jpg"),
            ("delete", "c/20240101.jpg"),
            ("move", "c/20240101.xmp", "2024/20240101~2.xmp"),
            ("delete", "d/20240101.jpg"),
            ("move", "e/20230101.jpg", "2023/20230101.jpg"),
        ])
        self.assertEqual(sorted(self.reads), [f"{folder}/20240101.jpg" for folder in "abcd"])
        self.assertEqual(disk.paths(), sorted(files))

    def test_a_freed_name_is_used_again(self):
        import json

        disk = self.remote({"2024/20240101~2.jpg": b"1", "in/20240101.jpg": b"2", "z/20240101.jpg": b"2"})
        steps = photosort.plan(disk)
        self.assertEqual(steps, [("move", "2024/20240101~2.jpg", "2024/20240101.jpg"), ("move", "in/20240101.jpg", "2024/20240101~2.jpg"), ("delete", "z/20240101.jpg")])
        self.reads.clear()
        self.assertRaises(photosort.StalePlan, photosort.apply, disk, steps[1:])
        self.assertEqual(photosort.apply(disk, json.loads(json.dumps(steps))), {"moved": 2, "deleted": 1})
        self.assertEqual(self.reads, [])
        self.assertEqual([disk.read(path) for path in disk.paths()], [b"1", b"2"])

    def test_stale_plans_change_nothing(self):
        for last in (("delete", "a"), ("move", "b", "c"), ("move", "gone", "d"), ("move", "b", "b")):
            disk = self.remote({"a": b"", "b": b""})
            self.assertRaises(photosort.StalePlan, photosort.apply, disk, [("move", "a", "c"), last])
            self.assertEqual(disk.paths(), ["a", "b"])

    def test_steps_may_build_on_each_other(self):
        disk = self.remote({"a": b""})
        self.assertEqual(photosort.apply(disk, []), {"moved": 0, "deleted": 0})
        self.assertEqual(photosort.apply(disk, [("move", "a", "b"), ("delete", "b")]), {"moved": 1, "deleted": 1})

import unittest

from inbox import Inbox


def mail(name, time, references="", zone="+0000"):
    return {"Message-ID": f"<{name}>", "Date": f"Mon, 3 Jun 2024 {time}:00 {zone}", "References": references}


def fetch(*messages):
    inbox = Inbox()
    for message in messages:
        inbox.add(message)
    return inbox


class InboxThreadsTest(unittest.TestCase):
    def test_a_reply(self):
        self.assertEqual(fetch(mail("a", "09:00"), mail("b", "10:00", "<a>")).conversations(), [["a", "b"]])

    def test_a_reply_to_two_messages(self):
        inbox = fetch(mail("a", "09:00"), mail("b", "10:00"), mail("c", "11:00", "<a> <b>"))
        self.assertEqual(inbox.conversations(), [["a", "b", "c"]])

    def test_any_order_and_any_header(self):
        from itertools import permutations

        messages = [mail("a", "09:00", "<x><y>"), mail("b", "10:00", "<y>,<z>"), {**mail("c", "11:00", "<w>"), "IN-REPLY-TO": "<z> (Bo)"}, mail("d", "12:00", "<w>\n <d>"), mail("A", "08:00", "<X>")]
        for order in permutations(messages):
            self.assertEqual(fetch(*order).conversations(), [["a", "b", "c", "d"], ["A"]])

    def test_zones(self):
        inbox = fetch(mail("a", "12:00", "<x>", "+0500"), mail("b", "08:00", "<x>", "-0000"), mail("c", "05:00", "<x>", "-0400"), mail("d", "10:00", "", "+0200"))
        self.assertEqual(inbox.conversations(), [["a", "b", "c"], ["d"]])

    def test_ties(self):
        inbox = fetch(mail("m", "08:00"), mail("a", "10:00", "<m>"), mail("z", "10:00"), mail("b", "10:00"))
        self.assertEqual(inbox.conversations(), [["b"], ["m", "a"], ["z"]])

    def test_duplicates_link_nothing(self):
        self.assertEqual(fetch(mail("a", "09:00"), mail("b", "10:00"), mail("a", "11:00", "<b>")).conversations(), [["b"], ["a"]])

    def test_muting_survives_merging(self):
        for muted in ("a", "b", "c", "x", "ab", "abcx"):
            inbox = fetch(mail("a", "09:00"), mail("b", "10:00"))
            for name in muted:
                inbox.mute(name)
            inbox.add(mail("c", "11:00", "<a> <x> <b>"))
            self.assertEqual(inbox.conversations(), [], muted)
            inbox.unmute("c")
            self.assertEqual(inbox.conversations(), [["a", "b", "c"]], muted)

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

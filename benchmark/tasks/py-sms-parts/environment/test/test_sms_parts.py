import unittest

from sms import split


class SmsPartsTest(unittest.TestCase):
    def test_plain_text(self):
        self.assertEqual(split("a" * 160), ["a" * 160])
        self.assertEqual(split("a" * 161), ["a" * 153, "a" * 8])

    def test_a_euro_sign_tips_it_over(self):
        self.assertEqual(split("a" * 159 + "€"), ["a" * 153, "a" * 6 + "€"])

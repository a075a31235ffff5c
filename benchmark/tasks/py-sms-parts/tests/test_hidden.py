import unittest

from sms import split


class SmsPartsTest(unittest.TestCase):
    def test_plain_text(self):
        self.assertEqual(split("a" * 160), ["a" * 160])
        self.assertEqual(split("a" * 161), ["a" * 153, "a" * 8])

    def test_a_euro_sign_tips_it_over(self):
        self.assertEqual(split("a" * 159 + "€"), ["a" * 153, "a" * 6 + "€"])

    def test_a_wide_character_at_the_cut(self):
        self.assertEqual(split("a" * 152 + "[" + "b" * 152), ["a" * 152, "[" + "b" * 151, "b"])
        self.assertEqual(split("a" * 151 + "[" + "b" * 10), ["a" * 151 + "[", "b" * 10])

    def test_only_wide_characters(self):
        self.assertEqual(split("€" * 80), ["€" * 80])
        self.assertEqual(split("€" * 153), ["€" * 76, "€" * 76, "€"])

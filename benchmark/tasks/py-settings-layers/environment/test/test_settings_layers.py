import unittest

from layers import lookup, resolve


def defaults():
    return {"mail": {"host": "shared", "tls": {"on": True}}, "hooks": [{"events": ["paid"]}]}


class SettingsLayersTest(unittest.TestCase):
    def test_later_layers_win(self):
        self.assertEqual(resolve(defaults(), {"mail": {"host": "own"}})["mail"], {"host": "own", "tls": {"on": True}})

    def test_tenants_do_not_share_settings(self):
        base = defaults()
        resolve(base, {"mail": {"host": "own"}})
        self.assertEqual(lookup(resolve(base, {}), "mail.host"), "shared")

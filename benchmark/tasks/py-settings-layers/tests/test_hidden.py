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

    def test_no_layer_is_changed(self):
        base, middle = defaults(), {"ui": {"theme": {"dark": True}}}
        result = resolve(base, middle, {"mail": {"tls": {"on": None}}, "ui": {"theme": {"dark": False}}})
        self.assertEqual(result["mail"]["tls"], {})
        self.assertEqual(lookup(result, "ui.theme.dark", "missing"), False)
        self.assertEqual(base, defaults())
        self.assertEqual(middle, {"ui": {"theme": {"dark": True}}})

    def test_the_result_can_be_changed(self):
        base = defaults()
        result = resolve(base)
        result["hooks"][0]["events"].append("refunded")
        result["mail"]["tls"]["on"] = False
        self.assertEqual(base, defaults())

    def test_lists_are_replaced(self):
        self.assertEqual(resolve(defaults(), {"hooks": [], "mail": None}), {"hooks": []})

import unittest

from mailmerge import TemplateError, render, variables


class TemplateLoopsTest(unittest.TestCase):
    def test_conditions(self):
        self.assertEqual(render("{% if a %}{{ a }}{% else %}no{% endif %}", {"a": "<"}), "&lt;")

    def test_a_loop(self):
        source = "{% for item in order.items %}{{ loop.index }}.{{ item.name }} {% endfor %}"
        self.assertEqual(render(source, {"order": {"items": [{"name": "tea"}, {"name": "jam"}]}}), "1.tea 2.jam ")

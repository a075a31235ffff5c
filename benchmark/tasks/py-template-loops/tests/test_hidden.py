import unittest

from mailmerge import TemplateError, render, variables


class TemplateLoopsTest(unittest.TestCase):
    def test_conditions(self):
        self.assertEqual(render("{% if a %}{{ a }}{% else %}no{% endif %}", {"a": "<"}), "&lt;")

    def test_a_loop(self):
        source = "{% for item in order.items %}{{ loop.index }}.{{ item.name }} {% endfor %}"
        self.assertEqual(render(source, {"order": {"items": [{"name": "tea"}, {"name": "jam"}]}}), "1.tea 2.jam ")

    def test_empty_loops(self):
        for data in ({}, {"xs": None}, {"xs": []}, {"xs": ()}):
            self.assertEqual(render("{% for x in xs %}a{% else %}{{ x }}{% endfor %}", {"x": "outer", **data}), "outer")

    def test_other_values_are_errors(self):
        for value in ("ab", "", {}, 0, False):
            with self.assertRaises(TemplateError) as caught:
                render("\n{% for x in xs %}\n{% endfor %}", {"xs": value})
            self.assertEqual(caught.exception.line, 2)

    def test_nested_scopes(self):
        source = "{% for x in x %}{% for x in x %}{{ x }}{% else %}e{{ loop.index }}{% endfor %}:{{ loop.index }} {% endfor %}{{ loop }}"
        data = {"x": [[0, None], []], "loop": "mine"}
        self.assertEqual(render(source, data), "0:1 e2:2 mine")
        self.assertEqual(data, {"x": [[0, None], []], "loop": "mine"})

    def test_first_and_last_with_equal_items(self):
        source = "{% for x in xs %}{% if loop.first %}[{% endif %}{{ x }}{% if loop.last %}]{% else %},{% endif %}{% endfor %}"
        self.assertEqual(render(source, {"xs": ("&", "&")}), "[&amp;,&amp;]")

    def test_syntax_errors_have_lines(self):
        for source in (
            "\n{% for x in xs %}\n",
            "{% for x in xs %}\n{% endif %}",
            "{% for x in xs %}{% if x %}\n{% endfor %}\n{% endif %}",
            "{% for x in xs %}{% else %}\n{% else %}{% endfor %}",
            "{% if no %}\n{% for loop in xs %}{% endfor %}{% endif %}",
            "\n{% for a.b in xs %}{% endfor %}",
            "\n{% for x of xs %}{% endfor %}",
            "\n{% endfor %}",
        ):
            with self.assertRaises(TemplateError, msg=source) as caught:
                render(source, {})
            self.assertEqual(caught.exception.line, 2, source)

    def test_variables_respect_scope(self):
        self.assertEqual(variables("{% for x in xs %}{{ loop.index }}{% for y in x.ys %}{{ y }}{{ z }}{% endfor %}{% endfor %}"), ["xs", "z"])
        self.assertEqual(variables("{% for x in x.all %}{{ x }}{% endfor %}"), ["x"])
        self.assertEqual(variables("{% for x in xs %}{% else %}{{ x }}{{ loop }}{% endfor %}"), ["loop", "x", "xs"])
        self.assertEqual(variables("{% for x in xs %}{% endfor %}{{ x }}"), ["x", "xs"])

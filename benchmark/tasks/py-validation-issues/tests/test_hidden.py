import unittest

from intake import invalid_fields, respond, validate
from intake.issues import Issue


def record(fields):
    return {"type": "object", "fields": fields}


TEXT = {"type": "string", "min": 2}
LINES = {"type": "list", "min": 1, "items": record({"qty": {"type": "integer", "min": 1}})}
ORDER = record({"name": TEXT, "lines": LINES})


class ValidationIssuesTest(unittest.TestCase):
    def test_issues_are_structured(self):
        issues = validate(ORDER, {"name": "Jo", "lines": [{"qty": 0}]})
        self.assertEqual(issues, [Issue(("lines", 0, "qty"), "range", "must be at least 1")])
        self.assertEqual(str(issues[0]), "lines[0].qty: must be at least 1")

    def test_the_response_is_unchanged(self):
        self.assertEqual(respond(ORDER, {"lines": [{"qty": 1}]}), (422, {"errors": {"name": ["is required"]}}))

    def test_codes_and_order(self):
        document = {"z": 1, "a": 1, "name": "J", "lines": [{"qty": True}, {"qty": None}]}
        self.assertEqual([issue.code for issue in validate(ORDER, document)], ["range", "type", "required", "unknown", "unknown"])
        self.assertEqual(invalid_fields(ORDER, document), ["name", "lines"])
        errors = respond(ORDER, document)[1]["errors"]
        self.assertEqual(list(errors), ["name", "lines[0].qty", "lines[1].qty", "a", "z"])
        self.assertEqual(errors["name"], ["too short: minimum is 2"])

    def test_issues_are_values(self):
        issue = Issue(("a", "0", 0), "type", "x")
        self.assertEqual(len({issue, Issue(("a", "0", 0), "type", "x")}), 1)
        self.assertEqual(issue.location, "a.0[0]")
        with self.assertRaises((AttributeError, TypeError)):
            issue.code = "range"

    def test_the_document_itself(self):
        self.assertEqual(validate(ORDER, []), [Issue((), "type", "expected object")])
        self.assertEqual(respond(ORDER, []), (400, {"errors": {"(root)": ["expected object"]}}))
        self.assertEqual(invalid_fields(ORDER, []), [])

    def test_a_list_at_the_top(self):
        self.assertEqual(respond(LINES, [{}]), (422, {"errors": {"[0].qty": ["is required"]}}))
        self.assertEqual(invalid_fields(LINES, [{}]), [])

    def test_warnings_stay_text(self):
        self.assertEqual(respond(record({}), {"x": 1}), (200, {"warnings": ["x: is not allowed"]}))
        self.assertEqual(respond(record({"x": {**TEXT, "optional": True}}), {}), (200, {"warnings": []}))

    def test_unusual_keys(self):
        keys = ["a.b", "c: d", "e[0]", "(root)"]
        schema = record({key: TEXT for key in keys})
        self.assertEqual(invalid_fields(schema, {}), keys)
        self.assertEqual(respond(schema, {}), (422, {"errors": {key: ["is required"] for key in keys}}))

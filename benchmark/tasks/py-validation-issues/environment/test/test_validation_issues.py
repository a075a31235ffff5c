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

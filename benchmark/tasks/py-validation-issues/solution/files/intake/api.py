from .schema import validate


def respond(schema, document):
    """Return (status, body). Unknown keys alone are only worth a warning."""
    issues = validate(schema, document)
    if all(issue.code == "unknown" for issue in issues):
        return 200, {"warnings": [str(issue) for issue in issues]}
    by_location = {}
    for issue in issues:
        by_location.setdefault(issue.location, []).append(issue.message)
    return (422 if all(issue.path for issue in issues) else 400), {"errors": by_location}

from .schema import validate


def respond(schema, document):
    """Return (status, body). Unknown keys alone are only worth a warning."""
    errors = validate(schema, document)
    warnings = [error for error in errors if error.endswith("is not allowed")]
    if len(warnings) == len(errors):
        return 200, {"warnings": warnings}
    by_location = {}
    for error in errors:
        location, message = error.split(": ", 1)
        by_location.setdefault(location, []).append(message)
    return (400 if "(root)" in by_location else 422), {"errors": by_location}

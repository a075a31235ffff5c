import re

from .schema import validate


def invalid_fields(schema, document):
    """The top-level inputs to outline in red, each once, in the order of their errors."""
    fields = []
    for error in validate(schema, document):
        field = re.match(r"[^.\[:]*", error).group()
        if field not in ("", "(root)") and field not in fields and not error.endswith("is not allowed"):
            fields.append(field)
    return fields

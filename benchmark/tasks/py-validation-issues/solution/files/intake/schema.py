"""A schema is a dictionary with a "type" and, by type, "min", "items" or "fields". Keys are strings."""

from .issues import Issue

TYPES = {"string": str, "integer": int, "list": list, "object": dict}


def validate(schema, value, path=()):
    kind = schema["type"]
    if not isinstance(value, TYPES[kind]) or isinstance(value, bool):
        return [Issue(path, "type", f"expected {kind}")]
    issues = []
    if "min" in schema:
        if kind == "integer" and value < schema["min"]:
            issues.append(Issue(path, "range", f"must be at least {schema['min']}"))
        elif kind != "integer" and len(value) < schema["min"]:
            issues.append(Issue(path, "range", f"too short: minimum is {schema['min']}"))
    if kind == "list":
        for index, item in enumerate(value):
            issues += validate(schema["items"], item, (*path, index))
    if kind == "object":
        for key, field in schema["fields"].items():
            if value.get(key) is not None:
                issues += validate(field, value[key], (*path, key))
            elif not field.get("optional"):
                issues.append(Issue((*path, key), "required", "is required"))
        for key in sorted(set(value) - set(schema["fields"])):
            issues.append(Issue((*path, key), "unknown", "is not allowed"))
    return issues

"""A schema is a dictionary with a "type" and, by type, "min", "items" or "fields". Keys are strings."""

TYPES = {"string": str, "integer": int, "list": list, "object": dict}


def validate(schema, value, where=""):
    label = where or "(root)"
    kind = schema["type"]
    if not isinstance(value, TYPES[kind]) or isinstance(value, bool):
        return [f"{label}: expected {kind}"]
    errors = []
    if "min" in schema:
        if kind == "integer" and value < schema["min"]:
            errors.append(f"{label}: must be at least {schema['min']}")
        elif kind != "integer" and len(value) < schema["min"]:
            errors.append(f"{label}: too short: minimum is {schema['min']}")
    if kind == "list":
        for index, item in enumerate(value):
            errors += validate(schema["items"], item, f"{where}[{index}]")
    if kind == "object":
        prefix = f"{where}." if where else ""
        for key, field in schema["fields"].items():
            if value.get(key) is not None:
                errors += validate(field, value[key], prefix + key)
            elif not field.get("optional"):
                errors.append(f"{prefix}{key}: is required")
        for key in sorted(set(value) - set(schema["fields"])):
            errors.append(f"{prefix}{key}: is not allowed")
    return errors

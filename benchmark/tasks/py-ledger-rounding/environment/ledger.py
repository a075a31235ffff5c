"""Splits invoices across cost centres. Amounts are whole cents."""


def allocate(total, weights):
    """Split total in proportion to the integer weights."""
    if any(weight < 0 for weight in weights) or sum(weights) == 0:
        raise ValueError("weights must not be negative, and one must be positive")
    if total < 0:
        return [-share for share in allocate(-total, weights)]
    whole = sum(weights)
    shares = [round(total * weight / whole) for weight in weights]
    return shares


def format_cents(cents):
    sign = "-" if cents < 0 else ""
    units, rest = divmod(abs(cents), 100)
    return f"{sign}{units}.{rest:02d}"


def postings(total, centres):
    """One (name, amount) line for each cost centre that is charged anything."""
    shares = allocate(total, list(centres.values()))
    return [(name, format_cents(share)) for name, share in zip(centres, shares) if share != 0]

from fractions import Fraction

FACTORS = {"g": 1, "kg": 1000, "ml": 1, "l": 1000, "portions": 1}


def clean(name):
    return name.strip().lower()


def base_amount(amount, unit):
    return Fraction(float(amount) * FACTORS[unit])

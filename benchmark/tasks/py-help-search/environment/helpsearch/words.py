import re
import unicodedata


def fold(word):
    decomposed = unicodedata.normalize("NFKD", word.lower())
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def words(text):
    return [fold(word) for word in re.findall(r"\w+", text)]

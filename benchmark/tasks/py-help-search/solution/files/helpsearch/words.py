import re
import unicodedata


def fold(word):
    decomposed = unicodedata.normalize("NFKD", word).casefold()
    return "".join(char for char in decomposed if not unicodedata.combining(char))


def words(text):
    return re.findall(r"\w+", fold(text))

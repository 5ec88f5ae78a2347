"""Text from a file or from the partner, on its way to a terminal."""


def printable(text: str) -> str:
    """`text` with each control character or invisible mark written as an escape, so that none is obeyed."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)

"""Read generated sheets in the fonts kept for testing: python -m scripts.lettering.evaluate"""

from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from fastnet.reading.lettering import Lettering, read_drawing
from scripts.lettering import drawings, fonts


def characters_right(read: list[Lettering], truth: list[str], side: int) -> tuple[int, int]:
    """Count the letters and digits that were read in their string's cell, and all of them."""
    cells = [""] * len(truth)
    for string in sorted(read, key=lambda string: string.box[0]):
        column, row = (int(edge // drawings.CELL) for edge in string.box[:2])
        cells[column * side + side - 1 - row] += string.text + " "
    matched = "".join(
        wanted[start : start + size]
        for wanted, found in zip(truth, cells, strict=True)
        for start, _, size in SequenceMatcher(None, wanted, found).get_matching_blocks()
    )
    return tuple(sum(c.isascii() and c.isalnum() for c in t) for t in (matched, "".join(truth)))


def main(side: int = 20) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "sheet.pdf")
        for plain in (True, False):
            print("Level and clear" if plain else "At any angle, among lines")
            for seed, font in enumerate(fonts.TESTING, 100):
                data, truth = drawings.sheet(font, side, seed, plain)
                path.write_bytes(data)
                read = read_drawing(path)
                right, total = characters_right(read, truth, side)
                found, true = drawings.word_scores((string.text for string in read), truth)
                print(
                    f"  {font}: {right / total:.1%} of {total} letters and digits;"
                    f" {found:.1%} of words found, {true:.1%} true"
                )


if __name__ == "__main__":
    main()

"""Small pieces of page, in the one font that is always at hand."""

from scripts.lettering import drawings

SIZE = (600, 400)
HELVETICA = "/Resources<</Font<</F <</Type/Font/Subtype/Type1/BaseFont/Helvetica>> >> >>"


def strokes(text, origin=100 + 200j, unit=10):
    return drawings.lettered(text, "plotter.txt", origin, unit)


def typed(text, mode=0, y=100):
    return f"BT /F 12 Tf {mode} Tr 100 {y} Td ({text}) Tj ET\n"

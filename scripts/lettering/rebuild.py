"""Train the two networks that fastnet ships: python -m scripts.lettering.rebuild"""

from pathlib import Path

import fastnet
from fastnet.reading.lettering import encoding
from fastnet.reading.lettering.ragged import Array
from scripts.lettering import fonts, samples

HOME = Path(encoding.__file__).parent
TUNING = dict.fromkeys(fonts.TUNING, 1)


def train(
    examples: tuple[Array, Array], hidden: list[int], classes: int, epochs: int
) -> fastnet.Network:
    X, y = examples
    net = fastnet.Network([X.shape[1], *hidden, classes])
    optimizer = fastnet.AdamW(0.002, weight_decay=0.1)
    net.fit(X, y, optimizer=optimizer, epochs=epochs, batch_size=256, schedule="one_cycle")
    return net


def ship(name: str, net: fastnet.Network, held_out: tuple[Array, Array]) -> None:
    X, y = held_out
    print(f"{name}: {(net.predict(X) == y).mean():.2%} right in the tuning fonts")
    bare = fastnet.Network(net.sizes)  # Without the optimizer's state, which would treble the file.
    bare.parameters[:] = net.parameters
    bare.save(HOME / f"{name}.safetensors")


def main() -> None:
    gaps = samples.gap_examples(fonts.TRAINING, 80_000)
    ship("spaces", train(gaps, [64, 32], 2, 6), samples.gap_examples(TUNING, 3000))
    glyphs = samples.Glyphs(fonts.TRAINING).examples(1_400_000)
    net = train(glyphs, [384, 256], encoding.NO_GLYPH + 1, 8)
    ship("glyphs", net, samples.Glyphs(TUNING).examples(20_000))


if __name__ == "__main__":
    main()

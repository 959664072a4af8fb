import numpy as np
import pytest
from scipy import ndimage, sparse

import fastnet
from fastnet import Distortion

AMOUNTS = {"rotation": 25, "scale": 0.2, "shear": 0.2, "shift": 1.5, "elastic": 0.8}


def places(distortion, count=3000):
    """Return where each pixel is read from, relative to the centre: (warp, axis, y, x)."""
    down, across = distortion.profiles(float)
    centre = (np.array(distortion.shape)[:, None, None] - 1) / 2
    return down.T @ distortion.warps(0, 0, 0, count, float) @ across - centre


def trained(backend, shape, dtype="float64", threads=1, batch_size=37, **options):
    random, pixels = np.random.default_rng(0), shape[0] * shape[1]
    X = random.integers(0, 256, (150, pixels), np.uint8) * (random.random((150, pixels)) < 0.3)
    net = fastnet.Network(
        [pixels, 40, 3],
        "tanh",
        dtype=dtype,
        input_scale=1 / 255,
        backend=backend,
        n_threads=threads,
    )
    options = {"distortion": Distortion(shape, **AMOUNTS)} | options
    net.fit(X, np.arange(150) % 3, optimizer="sgd", epochs=2, batch_size=batch_size, **options)
    return net.parameters


@pytest.mark.parametrize(
    ("name", "measure"),
    [
        ("rotation", lambda p: np.degrees(np.arctan2(p[:, 0, 4, -1], p[:, 1, 4, -1]))),
        ("scale", lambda p: p[:, 0, -1, 6] / 4 - 1),
        ("scale", lambda p: p[:, 1, 4, -1] / 6 - 1),
        ("shear", lambda p: p[:, 1, -1, 6] / 4),
        ("shift", lambda p: p[:, :, 4, 6]),
    ],
)
def test_each_amount_is_the_bound_of_an_even_draw(name, measure):
    drawn = measure(places(Distortion((9, 13), **{name: AMOUNTS[name]}))) / AMOUNTS[name]
    np.testing.assert_allclose(np.percentile(drawn, [0, 25, 50, 100]), [-1, -0.5, 0, 1], atol=0.06)


def test_a_rotation_keeps_distances_and_elastic_is_a_root_mean_square():
    grid = places(Distortion((9, 13)), 1)
    turned = places(Distortion((9, 13), rotation=180), 20)
    assert np.abs(np.hypot(*turned.swapaxes(0, 1)) - np.hypot(*grid[0])).max() < 1e-5
    moved = places(Distortion((9, 13), elastic=0.8)) - grid
    assert np.sqrt(np.mean(moved**2)) == pytest.approx(0.8, rel=0.02)


def test_resampling_agrees_with_scipy():
    distortion, images = Distortion((9, 13), **AMOUNTS), np.random.default_rng(0).random((5, 9, 13))
    sources = places(distortion, 5) + np.array([4, 6])[:, None, None]
    expected = [
        ndimage.map_coordinates(image, source, order=1, mode="nearest")
        for image, source in zip(images, sources, strict=True)
    ]
    np.testing.assert_allclose(distortion.apply(images), expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (8, 8), (5, 16), (7, 33), (28, 28)])
def test_compiled_warps_match_numpy(compiled, dtype, shape, probe):
    probe.filler = np.nan
    expected, plain = (
        trained("numpy", shape, dtype),
        trained("numpy", shape, dtype, distortion=None),
    )
    tolerance = 50 * np.finfo(dtype).eps
    assert np.abs(expected - plain).max() > 1e-3
    np.testing.assert_allclose(trained(compiled, shape, dtype), expected, atol=tolerance)


@pytest.mark.parametrize(("shape", "batch_size"), [((28, 28), 37), ((3, 5), 150)])
def test_same_bits_on_any_team_compiler_or_pauses(both_compilers, probe, shape, batch_size):
    expected = trained("cython", shape, "float32", 1, batch_size)
    pauses = fastnet.Every(3, lambda progress: None)
    for backend in both_compilers:
        for threads in 2, 5:
            result = trained(backend, shape, "float32", threads, batch_size, callbacks=pauses)
            assert np.array_equal(result, expected)
    assert 2 in probe.teams


def test_no_amounts_change_nothing(backend):
    still = trained(backend, (6, 7), distortion=Distortion((6, 7)))
    np.testing.assert_allclose(still, trained(backend, (6, 7), distortion=None), atol=1e-12)


def test_each_visit_has_its_own_warp():
    distortion = Distortion((4, 4), **AMOUNTS)
    warps = [distortion.warps(seed, epoch, 0, 50, float) for seed in (0, 1) for epoch in (1, 2)]
    assert len(np.unique(np.concatenate(warps), axis=0)) == 200


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Distortion(rotation=5), "height and width"),
        (lambda: Distortion(16), "height and width"),
        (lambda: Distortion((1, 16)), r"shape\[0\]"),
        (lambda: Distortion((4000, 4000)), "limit"),
        (lambda: Distortion((4, 4), scale=1.1), "scale"),
        (lambda: Distortion((4, 4), rotation=400), "rotation"),
        (lambda: Distortion((4, 4), elastic=float("nan")), "elastic"),
        (lambda: Distortion((4, 5)), "16 columns"),
        (lambda: True, "images' shape"),
    ],
)
def test_bad_distortions_are_refused(make, complaint):
    with pytest.raises(ValueError, match=complaint):
        fastnet.Network([16, 2]).fit(np.ones((2, 16)), [0, 1], distortion=make())


def test_sparse_images_are_refused():
    with pytest.raises(ValueError, match="dense"):
        fastnet.Network([4, 2]).fit(sparse.eye(2, 4), [0, 1], distortion=Distortion((2, 2)))

"""Draws resources/sample.png: a simulated CT slice of a mortar core, with pores and dense grains."""

from pathlib import Path

import imageio.v3 as iio
import numpy as np
from scipy import ndimage
from skimage import draw

WIDTH, HEIGHT = 640, 640
PORE, MATRIX, GRAIN = 46, 118, 188


def mortar(rng: np.random.Generator) -> np.ndarray:
    image = np.full((HEIGHT, WIDTH), float(MATRIX))
    taken = np.zeros(image.shape, bool)
    for radius in np.geomspace(46, 4, 1100):
        y, x = rng.uniform(0, HEIGHT), rng.uniform(0, WIDTH)
        room = draw.disk((y, x), radius + 1, shape=image.shape)
        if taken[room].any():
            continue
        taken[room] = True
        if radius < 38 and rng.random() < 0.5:
            image[
                draw.ellipse(y, x, radius, radius * rng.uniform(0.8, 1), image.shape, rng.uniform(-3, 3))
            ] = PORE
        else:
            angles = (np.arange(8) + rng.uniform(-0.35, 0.35, 8)) * np.pi / 4 + rng.uniform(0, 6)
            reach = radius * rng.uniform(0.85, 1.1, 8)
            image[draw.polygon(y + reach * np.sin(angles), x + reach * np.cos(angles), image.shape)] = GRAIN
    print(
        {
            name: (image == level).mean()
            for name, level in [("pore", PORE), ("matrix", MATRIX), ("grain", GRAIN)]
        }
    )
    noise = ndimage.gaussian_filter(rng.normal(size=image.shape), 0.6)
    return (
        (ndimage.gaussian_filter(image, 1.1) + 10 * noise / noise.std()).round().clip(0, 255).astype(np.uint8)
    )


if __name__ == "__main__":
    iio.imwrite(Path(__file__).parents[1] / "resources/sample.png", mortar(np.random.default_rng(7)))

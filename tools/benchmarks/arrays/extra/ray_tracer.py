"""Primary rays against five spheres, with diffuse and specular shading and gamma correction."""

import numpy as np

KIND = "fusion"


def make(rng, scale=1):
    centres = rng.uniform(-1.5, 1.5, (5, 3)) + np.array([0, 0, 5])
    return centres, rng.uniform(0.4, 0.9, 5), rng.uniform(0.2, 1, (5, 3)), 400, 300 * scale


def normalise(v):
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def hit_distance(rays, centre, radius):
    b = np.sum(rays * centre, axis=-1)
    discriminant = b**2 - centre @ centre + radius**2
    t = b - np.sqrt(np.maximum(discriminant, 0))
    return np.where((discriminant > 0) & (t > 0), t, np.inf)


def run(centres, radii, colours, width, height):
    x, y = np.meshgrid(np.linspace(-0.6, 0.6, width), np.linspace(0.45, -0.45, height))
    rays = normalise(np.stack([x, y, np.ones_like(x)], axis=-1))
    distances = np.array([hit_distance(rays, c, r) for c, r in zip(centres, radii)])
    nearest, depth = distances.argmin(axis=0), distances.min(axis=0)
    hit = np.isfinite(depth)
    points = rays * np.where(hit, depth, 0)[..., None]
    normals = normalise(points - centres[nearest])
    light = normalise(np.array([4.0, 5.0, -2.0]) - points)
    diffuse = np.clip(np.sum(normals * light, axis=-1), 0, 1)
    specular = np.clip(np.sum(normals * normalise(light - rays), axis=-1), 0, 1) ** 50
    image = colours[nearest] * (0.1 + diffuse[..., None]) + 0.5 * specular[..., None]
    image[~hit] = (0.2, 0.3, 0.5)
    return np.clip(image, 0, 1) ** (1 / 2.2)

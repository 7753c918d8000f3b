"""One D2Q9 lattice Boltzmann step of flow past a cylinder: stream, bounce back, collide."""

import numpy as np

KIND = "fusion"
CX = np.array([0, 0, 1, 1, 1, 0, -1, -1, -1])
CY = np.array([0, 1, 1, 0, -1, -1, -1, 0, 1])
WEIGHTS = np.array([4 / 9, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36, 1 / 9, 1 / 36])
OPPOSITE = [0, 5, 6, 7, 8, 1, 2, 3, 4]


def make(rng, scale=1):
    ny, nx = 200 * scale, 600
    y, x = np.mgrid[:ny, :nx]
    f = WEIGHTS * (1 + 0.01 * rng.standard_normal((ny, nx, 9)))
    f[:, :, 3] += 0.02
    return f, (x - nx / 4) ** 2 + (y - ny / 2) ** 2 < 30**2, 0.6


def run(f, cylinder, tau):
    for i, (cx, cy) in enumerate(zip(CX, CY)):
        f[:, :, i] = np.roll(np.roll(f[:, :, i], cx, axis=1), cy, axis=0)
    bounced = f[cylinder, :][:, OPPOSITE]

    rho = np.sum(f, 2)
    ux = np.sum(f * CX, 2) / rho
    uy = np.sum(f * CY, 2) / rho
    equilibrium = np.zeros(f.shape)
    for i, (cx, cy, w) in enumerate(zip(CX, CY, WEIGHTS)):
        cu = cx * ux + cy * uy
        equilibrium[:, :, i] = rho * w * (1 + 3 * cu + 9 * cu**2 / 2 - 3 * (ux**2 + uy**2) / 2)
    f += -(1.0 / tau) * (f - equilibrium)
    f[cylinder, :] = bounced
    return ux, uy

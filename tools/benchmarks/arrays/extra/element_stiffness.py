"""The stiffness matrix and centre stress of one four-node plane-stress element, by Gauss quadrature."""

import numpy as np

KIND = "overhead"


def make(rng):
    corners = np.array([[0, 0], [2, 0], [2, 1], [0, 1]]) + rng.normal(0, 0.1, (4, 2))
    return corners, rng.normal(0, 1e-4, 8), 210e9, 0.3, 0.01


def strain_matrix(corners, xi, eta):
    local = 0.25 * np.array([[eta - 1, 1 - eta, 1 + eta, -1 - eta], [xi - 1, -1 - xi, 1 + xi, 1 - xi]])
    jacobian = local @ corners
    determinant = np.linalg.det(jacobian)
    if determinant <= 0:
        raise ValueError("the element is inside out")
    gradient = np.linalg.inv(jacobian) @ local
    B = np.zeros((3, 8))
    B[0, 0::2] = B[2, 1::2] = gradient[0]
    B[1, 1::2] = B[2, 0::2] = gradient[1]
    return B, determinant


def run(corners, displacement, young, poisson, thickness):
    D = young / (1 - poisson**2) * np.array([[1, poisson, 0], [poisson, 1, 0], [0, 0, (1 - poisson) / 2]])
    points, weights = np.array([-1, 1]) / np.sqrt(3), [1.0, 1.0]
    K = np.zeros((8, 8))
    for xi, wx in zip(points, weights):
        for eta, wy in zip(points, weights):
            B, determinant = strain_matrix(corners, xi, eta)
            K += B.T @ D @ B * determinant * thickness * wx * wy
    sx, sy, shear = D @ strain_matrix(corners, 0.0, 0.0)[0] @ displacement
    von_mises = np.sqrt(sx**2 - sx * sy + sy**2 + 3 * shear**2)
    return K, von_mises, np.linalg.eigvalsh([[sx, shear], [shear, sy]])

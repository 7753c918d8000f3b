"""Ten gyroscope and accelerometer samples through a Mahony attitude filter, ending in Euler angles."""

import numpy as np

KIND = "overhead"


def make(rng):
    q = rng.normal(0, 0.1, 4) + np.array([1, 0, 0, 0])
    gravity = rng.normal(0, 0.2, (10, 3)) + np.array([0, 0, 9.81])
    return q / np.linalg.norm(q), np.zeros(3), rng.normal(0, 0.3, (10, 3)), gravity, 0.005


def skew(v):
    return np.array([[0, -v[2], v[1]], [v[2], 0, -v[0]], [-v[1], v[0], 0]])


def rotation_matrix(q):
    w, v = q[0], q[1:]
    return (w**2 - v @ v) * np.identity(3) + 2 * np.outer(v, v) + 2 * w * skew(v)


def run(q, bias, gyroscope, accelerometer, dt, kp=1.0, ki=0.3):
    for omega, a in zip(gyroscope, accelerometer):
        if np.linalg.norm(a) > 0:
            error = np.cross(a / np.linalg.norm(a), rotation_matrix(q).T @ [0, 0, 1])
            bias = bias - ki * error * dt
            omega = omega - bias + kp * error
        rate = np.block([[np.zeros((1, 1)), -omega[None, :]], [omega[:, None], -skew(omega)]])
        q = q + 0.5 * dt * rate @ q
        q /= np.linalg.norm(q)
    R = rotation_matrix(q)
    angles = np.arctan2(R[2, 1], R[2, 2]), -np.arcsin(R[2, 0]), np.arctan2(R[1, 0], R[0, 0])
    return q, bias, np.degrees(angles)

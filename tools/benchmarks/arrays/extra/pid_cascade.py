"""Five ticks of a drone's cascaded PID controllers, with anti-windup and a motor mixer."""

import numpy as np

KIND = "overhead"
MIXER = np.array([[1, -1, 1, 1], [1, 1, -1, 1], [1, 1, 1, -1], [1, -1, -1, -1]], dtype=float)


class PID:
    def __init__(self, kp, ki, kd, limit):
        self.kp, self.ki, self.kd, self.limit = np.array(kp), np.array(ki), np.array(kd), limit
        self.integral, self.derivative = np.zeros(3), np.zeros(3)
        self.previous = None

    def __call__(self, error, dt):
        if self.previous is not None:
            self.derivative += 0.2 * ((error - self.previous) / dt - self.derivative)
        self.previous = error
        wanted = self.kp * error + self.ki * self.integral + self.kd * self.derivative
        output = np.clip(wanted, -self.limit, self.limit)
        free = (wanted == output) | (np.sign(error) != np.sign(wanted))
        self.integral[free] += error[free] * dt
        return output


def make(rng):
    outer = PID([6.0, 6.0, 3.0], [0.1, 0.1, 0.1], [0.0, 0.0, 0.0], 3.0)
    inner = PID([0.15, 0.15, 0.2], [0.2, 0.2, 0.1], [0.003, 0.003, 0.0], 0.3)
    return outer, inner, rng.normal(0, 0.3, 3), rng.normal(0, 0.2, (5, 6)), 0.6, 0.002


def run(outer, inner, setpoint, readings, throttle, dt):
    commands = []
    for reading in readings:
        angles, rates = reading[:3], reading[3:]
        error = (setpoint - angles + np.pi) % (2 * np.pi) - np.pi
        torque = inner(outer(error, dt) - rates, dt)
        motors = MIXER @ np.r_[throttle, torque]
        if motors.max() > 1:
            motors -= motors.max() - 1
        commands.append(np.round(1000 + 1000 * motors.clip(0, 1)).astype(int))
    return np.array(commands)

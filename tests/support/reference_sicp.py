"""A reference implementation of appendix A of the Aff-SAM paper in plain NumPy, with the paper's symbols."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates


@dataclass
class ReferenceSicp:
    """`images` are A_0 and the A_i; the image `f` has `unit` pixels per model unit; `basis` is U_p.

    The static priors have zero means. `expected` is (λ^e, p^e), and both deviation vectors are of (λ, p̃).
    """

    images: np.ndarray
    grid: np.ndarray
    f: np.ndarray
    unit: float
    basis: np.ndarray
    static_weight: float
    dynamic_weight: float
    standard_deviations: np.ndarray
    error_deviations: np.ndarray
    expected: np.ndarray

    def __post_init__(self):
        self.component_count = len(self.images) - 1
        self.x, self.y = np.meshgrid(self.grid, self.grid)
        self.dy, self.dx = np.gradient(self.images, self.grid[1] - self.grid[0], axis=(1, 2))

    def compute_error(self, state):
        lam, p = state[:-6], state[-6:]
        columns = (1 + p[0]) * self.x + p[2] * self.y + p[4]
        rows = p[1] * self.x + (1 + p[3]) * self.y + p[5]
        coordinates = np.array([rows, columns]) * self.unit + (len(self.f) - 1) / 2
        warped = map_coordinates(self.f, coordinates, order=1, mode="nearest")
        return (self.images[0] + np.tensordot(lam, self.images[1:], 1) - warped).ravel()

    def compute_priors(self, state):
        """Return G of (8.6), and its derivatives with respect to λ and p."""
        pixels, count = self.x.size, self.component_count
        m1, m2 = np.sqrt(np.array([self.static_weight, self.dynamic_weight]) * pixels / count)
        m3, m4 = np.sqrt(np.array([self.static_weight, self.dynamic_weight]) * pixels / 6)
        lam, p = state[:-6], state[-6:]
        g = np.concatenate(
            [
                m1 * lam / self.standard_deviations[:-6],
                m2 * (lam - self.expected[:-6]) / self.error_deviations[:-6],
                m3 * (self.basis.T @ p) / self.standard_deviations[-6:],
                m4 * (self.basis.T @ (p - self.expected[-6:])) / self.error_deviations[-6:],
            ]
        )
        g_by_lambda = np.vstack(
            [
                np.diag(m1 / self.standard_deviations[:-6]),
                np.diag(m2 / self.error_deviations[:-6]),
                np.zeros((12, count)),
            ]
        )
        rows = [
            m * self.basis.T / deviations[-6:, None]
            for m, deviations in ((m3, self.standard_deviations), (m4, self.error_deviations))
        ]
        return g, g_by_lambda, np.vstack([np.zeros((2 * count, 6)), *rows])

    def compute_energy(self, state):
        """Return the energy (8.5)."""
        return np.sum(self.compute_error(state) ** 2) + np.sum(self.compute_priors(state)[0] ** 2)

    def iterate(self, state, delta):
        """Run one iteration from the previous damping `delta`, and return the new state and damping."""
        lam, p = state[:-6], state[-6:]
        dx, dy = (d[0] + np.tensordot(lam, d[1:], 1) for d in (self.dx, self.dy))
        images_by_p = [dx * self.x, dy * self.x, dx * self.y, dy * self.y, dx, dy]
        sd = np.concatenate([self.images[1:], images_by_p]).reshape(self.component_count + 6, -1).T  # (8.12)
        jacobian = -np.kron(np.eye(3), [[1 + p[0], p[2]], [p[1], 1 + p[3]]])
        g, g_by_lambda, g_by_p = self.compute_priors(state)
        sd_g = np.hstack([g_by_lambda, g_by_p @ jacobian])  # (8.13)
        hessian = sd.T @ sd + sd_g.T @ sd_g
        error = self.compute_error(state)
        gradient, energy = sd.T @ error + sd_g.T @ g, error @ error + g @ g
        delta /= 10
        while delta < 1e6:
            update = -np.linalg.solve(hessian + delta * np.diag(np.diag(hessian)), gradient)  # (8.14)
            candidate = np.concatenate([lam + update[:-6], p + jacobian @ update[-6:]])  # (8.8), (8.10)
            if self.compute_energy(candidate) < energy:
                return candidate, delta
            delta *= 10
        return state, delta

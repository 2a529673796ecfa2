"""The simultaneous inverse compositional algorithm with a prior (SICP), Appendix A of the paper.

`p` maps the model into the SA image, whose origin is its centre and whose unit is `unit` pixels:

    W_p(x, y) = ((1 + p1) x + p3 y + p5,  p2 x + (1 + p4) y + p6)
"""

import numpy as np

from handshape.jit import jit_kernel

SQRT_HALF = 0.5**0.5
WARP_BASIS = np.array(
    [
        [SQRT_HALF, 0, 0, SQRT_HALF, 0, 0],
        [0, SQRT_HALF, -SQRT_HALF, 0, 0, 0],
        [SQRT_HALF, 0, 0, -SQRT_HALF, 0, 0],
        [0, SQRT_HALF, SQRT_HALF, 0, 0, 0],
        [0, 0, 0, 0, 1, 0],
        [0, 0, 0, 0, 0, 1],
    ]
)
"""The rows of U_pᵀ: two components of similarity, two of aspect and shear, two of translation."""
INITIAL_DAMPING, MAX_DAMPING = 0.01, 100.0
MAX_SCALE_RATIO = 1.6  # between the scale after a step and the initial scale, in either direction
MAX_DISTORTION = 0.35  # norm of aspect and shear, relative to the scale

ImageChannels = tuple[np.ndarray, np.ndarray]
"""An SA image's values and valid mask, both (H, W) float32."""


@jit_kernel
def _combine_rows(weights: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """out = weights @ rows. BLAS would be slower to call, and its idle threads spin."""
    out[:] = 0
    for i in range(len(rows)):
        weight, row = np.float32(weights[i]), rows[i]
        for j in range(len(out)):
            out[j] += weight * row[j]


@jit_kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@jit_kernel
def sample_warped_image(image: ImageChannels, unit: float, p: np.ndarray, grid: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (2, M) with both channels of `image` at W_p(x). The border is replicated."""
    values, valid_mask = image
    (height, width), size = values.shape, len(grid)
    max_column, max_row = np.float32(width - 1.0001), np.float32(height - 1.0001)
    column_step, row_step = np.float32((1 + p[0]) * unit), np.float32(p[1] * unit)
    # The coordinates have a loop of their own, which vectorizes.
    offsets, fractions = np.empty(size**2, np.uint32), np.empty((2, size**2), np.float32)
    for i in range(size):
        first_column = np.float32((p[2] * grid[i] + p[4]) * unit + (width - 1) / 2)
        first_row = np.float32(((1 + p[3]) * grid[i] + p[5]) * unit + (height - 1) / 2)
        for j in range(size):
            column = min(max(first_column + column_step * np.float32(grid[j]), np.float32(0)), max_column)
            row = min(max(first_row + row_step * np.float32(grid[j]), np.float32(0)), max_row)
            index, left, top = np.uintp(i * size + j), np.int32(column), np.int32(row)
            offsets[index] = top * np.int32(width) + left
            fractions[0, index], fractions[1, index] = column - np.float32(left), row - np.float32(top)
    for channel, pixels in enumerate((values.ravel(), valid_mask.ravel())):
        for n in range(size**2):
            upper, lower, right = np.uintp(offsets[n]), np.uintp(offsets[n] + width), np.uintp(1)
            u, v = fractions[0, n], fractions[1, n]
            above = pixels[upper] + u * (pixels[upper + right] - pixels[upper])
            below = pixels[lower] + u * (pixels[lower + right] - pixels[lower])
            out[channel, n] = above + v * (below - above)


@jit_kernel
def _to_warp_basis(state: np.ndarray) -> np.ndarray:
    """Convert (λ, p) to (λ, p̃)."""
    basis_state, count = state.copy(), len(state) - 6
    for i in range(6):
        basis_state[count + i] = _dot(WARP_BASIS[i], state[count:])
    return basis_state


@jit_kernel
def _reconstruct(images: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (M,) with A_0 + Σ λ_i A_i."""
    _combine_rows(state[:-6], images[1:], out)
    for n in range(len(out)):
        out[n] += images[0, n]


@jit_kernel
def _evaluate_energy(
    image: ImageChannels,
    unit: float,
    grid: np.ndarray,
    state: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    work: np.ndarray,
    terms: np.ndarray,
) -> float:
    """Return the energy (8.5) of `state` (λ, p), and write its five terms to `terms`.

    `means` and `weights` (2, N_c + 6) are the static and the dynamic prior. `work` is (3, M), with the
    reconstruction of λ in `work[2]`. Leaves the weighted error image in `work[0]`.
    """
    count = len(state) - 6
    sample_warped_image(image, unit, state[count:], grid, work[:2])
    error, valid_mask, reconstruction = work[0], work[1], work[2]
    total = np.float32(0)
    for n in range(len(error)):
        difference = reconstruction[n] - error[n]
        error[n] = valid_mask[n] * difference
        total += error[n] * difference
    terms[:] = 0
    terms[0] = total
    basis_state = _to_warp_basis(state)
    for prior in range(2):
        for i in range(len(state)):
            terms[1 + prior + 2 * (i >= count)] += weights[prior, i] * (basis_state[i] - means[prior, i]) ** 2
    return sum(terms)


@jit_kernel
def _project_on_descent_images(grid: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Return Σ_x SD(x) E(x) for the six components of Δp, with the gradients that `np.gradient` gives."""
    size = len(grid)
    error, reconstruction = work[0].reshape(size, size), work[2].reshape(size, size)
    sums = np.zeros(6)
    for i in range(size):
        previous_row, next_row = max(i - 1, 0), min(i + 1, size - 1)
        left_edge = (reconstruction[i, 1] - reconstruction[i, 0]) * error[i, 0]
        right_edge = (reconstruction[i, size - 1] - reconstruction[i, size - 2]) * error[i, size - 1]
        dx_sum = dx_moment = dy_sum = dy_moment = np.float32(0)
        for j in range(size - 2):
            product = (reconstruction[i, j + 2] - reconstruction[i, j]) * error[i, j + 1]
            dx_sum += product
            dx_moment += product * grid[j + 1]
        for j in range(size):
            product = (reconstruction[next_row, j] - reconstruction[previous_row, j]) * error[i, j]
            dy_sum += product
            dy_moment += product * grid[j]
        row_dx, row_dy = dx_sum / 2 + left_edge + right_edge, dy_sum / (next_row - previous_row)
        sums[0] += dx_moment / 2 + left_edge * grid[0] + right_edge * grid[size - 1]
        sums[1] += dy_moment / (next_row - previous_row)
        sums[2] += row_dx * grid[i]
        sums[3] += row_dy * grid[i]
        sums[4] += row_dx
        sums[5] += row_dy
    return sums / (grid[1] - grid[0])


@jit_kernel
def _compute_jacobian(p: np.ndarray) -> np.ndarray:
    """Return ∂p'/∂Δp (6, 6), of A.2.1."""
    jacobian = np.zeros((6, 6))
    for i in range(0, 6, 2):
        jacobian[i, i], jacobian[i, i + 1] = -1 - p[0], -p[2]
        jacobian[i + 1, i], jacobian[i + 1, i + 1] = -p[1], -1 - p[3]
    return jacobian


@jit_kernel
def _solve_positive_definite(matrix: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite `vector` with the solution, by Gauss-Jordan elimination. A positive definite matrix needs no pivots."""
    for k in range(len(vector)):
        for i in range(len(vector)):
            if i != k:
                factor = matrix[i, k] / matrix[k, k]
                vector[i] -= factor * vector[k]
                for j in range(len(vector)):
                    matrix[i, j] -= factor * matrix[k, j]
    for k in range(len(vector)):
        vector[k] /= matrix[k, k]


@jit_kernel
def _build_normal_equations(
    tensors: tuple[np.ndarray, ...], state: np.ndarray, means: np.ndarray, weights: np.ndarray, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the bracket of (8.14), and H's blocks: λλ, which is diagonal, pλ (6, N_c) and pp (6, 6)."""
    grid, images, cross_products, gram = tensors
    count = len(state) - 6
    homogeneous = np.ones(count + 1)
    homogeneous[1:] = state[:count]
    coupling, rows, block = (
        np.empty(6 * count, np.float32),
        np.empty(36 * (count + 1), np.float32),
        np.empty(36, np.float32),
    )
    _combine_rows(homogeneous, cross_products, coupling)
    _combine_rows(homogeneous, gram.reshape(count + 1, -1), rows)
    _combine_rows(homogeneous, rows.reshape(count + 1, 36), block)
    pose_block = block.astype(np.float64).reshape(6, 6)

    basis_state = _to_warp_basis(state)
    prior_gradient = weights[0] * (basis_state - means[0]) + weights[1] * (basis_state - means[1])
    prior_precision = weights[0] + weights[1]
    gradient = np.empty(len(state))
    for i in range(count):
        gradient[i] = _dot(images[i + 1], work[0]) + prior_gradient[i]
    gradient[count:] = _project_on_descent_images(grid, work)
    jacobian, descent = _compute_jacobian(state[count:]), np.empty(6)
    for k in range(6):
        _combine_rows(WARP_BASIS[k], jacobian, descent)
        for i in range(6):
            gradient[count + i] += descent[i] * prior_gradient[count + k]
            for j in range(6):
                pose_block[i, j] += prior_precision[count + k] * descent[i] * descent[j]
    return gradient, 1 + prior_precision[:count], coupling.reshape(6, count), pose_block


@jit_kernel
def _take_step(
    state: np.ndarray, equations: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray], damping: float
) -> np.ndarray:
    """Return the state after one damped update: (8.14) by its 6 by 6 Schur complement, then (8.8) and (8.10)."""
    gradient, diagonal, coupling, pose_block = equations
    count = len(diagonal)
    inverse = 1 / (diagonal * (1 + damping))
    schur, pose_update = pose_block.copy(), -gradient[count:]
    for i in range(6):
        schur[i, i] = schur[i, i] * (1 + damping) + 1e-9
        for k in range(count):
            pose_update[i] += coupling[i, k] * inverse[k] * gradient[k]
            for j in range(6):
                schur[i, j] -= coupling[i, k] * inverse[k] * coupling[j, k]
    _solve_positive_definite(schur, pose_update)
    next_state, jacobian = state.copy(), _compute_jacobian(state[count:])
    for k in range(count):
        next_state[k] -= inverse[k] * (gradient[k] + _dot(coupling[:, k], pose_update))
    for i in range(6):
        next_state[count + i] += _dot(jacobian[i], pose_update)
    return next_state


@jit_kernel
def _measure_scale_and_distortion(p: np.ndarray) -> tuple[float, float]:
    """Return the scale of the warp's similarity part, and the norm of its aspect and shear relative to that."""
    scale = np.hypot(2 + p[0] + p[3], p[1] - p[2]) / 2
    return scale, np.hypot(p[0] - p[3], p[1] + p[2]) / 2 / scale


@jit_kernel
def solve(
    image: ImageChannels,
    tensors: tuple[np.ndarray, ...],
    predicted_warp: np.ndarray,
    initial_warp: np.ndarray,
    priors: tuple[np.ndarray, np.ndarray, np.ndarray, float],
    prior_weights: tuple[float, float],
    max_iterations: int,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Minimize the energy, starting from the better of `predicted_warp` and `initial_warp`, both (3, 3).

    `priors` are the predicted λ, the standard deviations of the prediction's errors, and the model's standard
    deviations of λ and of distortion. `prior_weights` are w_S and w_D. Stops once the update's norm, with λ taken per
    pixel, is below `tolerance`. Returns λ, the warp, the energy's five terms per pixel at the start and after each
    iteration, and the final energy per pixel.
    """
    grid, images = tensors[0], tensors[1]
    coefficients, error_deviations, deviations, distortion_deviation = priors
    count = len(coefficients)
    unit = np.sqrt(abs(initial_warp[0, 0] * initial_warp[1, 1] - initial_warp[0, 1] * initial_warp[1, 0]))
    origin = (len(image[0]) - 1) / 2 / unit
    offsets = (1.0, 0.0, 0.0, 1.0, origin, origin)  # of a warp's entries from `p`
    initial_states = np.empty((2, count + 6))
    for i in range(count):
        initial_states[0, i] = initial_states[1, i] = coefficients[i]
    for i in range(6):
        initial_states[0, count + i] = predicted_warp[i % 2, i // 2] / unit - offsets[i]
        initial_states[1, count + i] = initial_warp[i % 2, i // 2] / unit - offsets[i]
    # The static and the dynamic prior on (λ, p̃), a weight being (m / σ)².
    means, weights, predicted = np.zeros((2, count + 6)), np.zeros((2, count + 6)), _to_warp_basis(initial_states[0])
    for i in range(count + 6):
        normalizer = images.shape[1] / (count if i < count else 6)
        means[1, i], weights[1, i] = predicted[i], normalizer * prior_weights[1] / error_deviations[i] ** 2
        if i < count or count + 2 <= i < count + 4:
            weights[0, i] = normalizer * prior_weights[0] / (deviations[i] if i < count else distortion_deviation) ** 2
    work = np.empty((3, images.shape[1]), np.float32)
    states, terms = np.empty((max_iterations + 1, count + 6)), np.empty((max_iterations + 1, 5))
    _reconstruct(images, initial_states[0], work[2])
    # The prediction usually wins, so it is evaluated last, and its error image remains in `work`.
    initial_energy = _evaluate_energy(image, unit, grid, initial_states[1], means, weights, work, terms[0])
    energy = _evaluate_energy(image, unit, grid, initial_states[0], means, weights, work, terms[0])
    states[0] = initial_states[int(initial_energy < energy)]
    if initial_energy < energy:
        energy = _evaluate_energy(image, unit, grid, states[0], means, weights, work, terms[0])
    initial_scale = _measure_scale_and_distortion(states[0, count:])[0]
    damping, iteration = 10 * INITIAL_DAMPING, 0
    while iteration < max_iterations:
        equations = _build_normal_equations(tensors, states[iteration], means, weights, work)
        damping /= 10
        while damping <= MAX_DAMPING:
            next_state = _take_step(states[iteration], equations, damping)
            scale, distortion = _measure_scale_and_distortion(next_state[count:])
            if distortion < MAX_DISTORTION and 1 / MAX_SCALE_RATIO < scale / initial_scale < MAX_SCALE_RATIO:
                _reconstruct(images, next_state, work[2])
                trial_energy = _evaluate_energy(
                    image, unit, grid, next_state, means, weights, work, terms[iteration + 1]
                )
                if trial_energy < energy:
                    break
            damping *= 10
        if damping > MAX_DAMPING:
            break
        energy, iteration = trial_energy, iteration + 1
        states[iteration] = next_state
        update = next_state - states[iteration - 1]
        squared_norm = _dot(update[:count], update[:count]) / images.shape[1] + _dot(update[count:], update[count:])
        if squared_norm < tolerance**2:
            break
    warp = np.eye(3)
    for i in range(6):
        warp[i % 2, i // 2] = unit * (states[iteration, count + i] + offsets[i])
    return states[iteration, :count], warp, terms[: iteration + 1] / images.shape[1], energy / images.shape[1]

"""Numba kernels of the renderer: skinning, rasterization and shading."""

import numpy as np
from numba import njit

FAR_DEPTH = 1e6


@njit(cache=True, fastmath=True)
def apply_skinning(vertices: np.ndarray, bones: np.ndarray, weights: np.ndarray, transforms: np.ndarray) -> np.ndarray:
    """Linear blend skinning of `vertices` (V, 3), with `bones` and `weights` (V, K) and `transforms` (N, 3, 4)."""
    skinned = np.zeros_like(vertices)
    for v in range(len(vertices)):
        x, y, z = vertices[v, 0], vertices[v, 1], vertices[v, 2]
        for k in range(bones.shape[1]):
            b, weight = bones[v, k], weights[v, k]
            for i in range(3):
                rotated = transforms[b, i, 0] * x + transforms[b, i, 1] * y + transforms[b, i, 2] * z
                skinned[v, i] += weight * (rotated + transforms[b, i, 3])
    return skinned


@njit(cache=True, fastmath=True)
def compute_vertex_normals(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Return area-weighted unit normals (V, 3) for `points` (V, 3) and triangles `faces` (F, 3)."""
    normals = np.zeros_like(points)
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            area = (points[b, j] - points[a, j]) * (points[c, k] - points[a, k])
            area -= (points[b, k] - points[a, k]) * (points[c, j] - points[a, j])
            normals[a, i] += area
            normals[b, i] += area
            normals[c, i] += area
    for v in range(len(points)):
        scale = 1 / np.sqrt(normals[v, 0] ** 2 + normals[v, 1] ** 2 + normals[v, 2] ** 2 + 1e-20)
        for i in range(3):
            normals[v, i] *= scale
    return normals


@njit(cache=True, fastmath=True)
def rasterize(points: np.ndarray, faces: np.ndarray, height: int, width: int) -> tuple[np.ndarray, ...]:
    """Return each pixel's depth, nearest front-facing triangle (or -1), and two barycentric coordinates.

    `points` (V, 3) are columns, rows and depths.
    """
    depth = np.full((height, width), FAR_DEPTH, np.float32)
    face_indices = np.full((height, width), -1, np.int32)
    barycentric = np.zeros((height, width, 2), np.float32)
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        cx, cy = points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        if area > -1e-9:
            continue
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)) + 1, width)
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)) + 1, height)
        for y in range(top, bottom):
            for x in range(left, right):
                v = ((x - ax) * (cy - ay) - (y - ay) * (cx - ax)) / area
                w = ((bx - ax) * (y - ay) - (by - ay) * (x - ax)) / area
                if v >= 0 and w >= 0 and v + w <= 1:
                    z = points[a, 2] * (1 - v - w) + points[b, 2] * v + points[c, 2] * w
                    if z < depth[y, x]:
                        depth[y, x], face_indices[y, x] = z, f
                        barycentric[y, x, 0], barycentric[y, x, 1] = v, w
    return depth, face_indices, barycentric


@njit(cache=True, fastmath=True)
def compute_light_visibility(points: np.ndarray, depth: np.ndarray, bias: float) -> np.ndarray:
    """Return the unshadowed fraction (V,) of `points` in the shadow map `depth`, by percentage-closer filtering."""
    visibility = np.ones(len(points))
    for v in range(len(points)):
        x, y = int(points[v, 0] + 0.5), int(points[v, 1] + 0.5)
        if 1 <= x < depth.shape[1] - 1 and 1 <= y < depth.shape[0] - 1:
            for i in range(-1, 2):
                for j in range(-1, 2):
                    visibility[v] -= min(max((points[v, 2] - depth[y + i, x + j]) / bias - 1, 0.0), 1.0) / 9
    return visibility


@njit(cache=True, fastmath=True)
def compute_vertex_lighting(
    normals: np.ndarray, visibility: np.ndarray, lights: np.ndarray, gloss: float
) -> np.ndarray:
    """Return the diffuse RGB and the specular intensity (V, 4), for `normals` in the camera frame.

    A row of `lights` (N, 7) is a direction, a color and a wrap-lighting term. Only the first light casts shadows.
    """
    light = np.zeros((len(normals), 4))
    half_vector = lights[0, :3] + np.array([0.0, 0.0, 1.0])
    half_vector /= np.sqrt(np.sum(half_vector**2))
    for v in range(len(normals)):
        x, y, z = normals[v, 0], normals[v, 1], normals[v, 2]
        for n in range(len(lights)):
            cosine = x * lights[n, 0] + y * lights[n, 1] + z * lights[n, 2]
            intensity = max(cosine + lights[n, 6], 0.0) / (1 + lights[n, 6]) * (visibility[v] if n == 0 else 1.0)
            for i in range(3):
                light[v, i] += intensity * lights[n, 3 + i]
        light[v, 3] = (
            gloss * visibility[v] * max(x * half_vector[0] + y * half_vector[1] + z * half_vector[2], 0.0) ** 16
        )
    return light


@njit(cache=True, fastmath=True)
def shade_pixels(
    face_indices: np.ndarray,
    barycentric: np.ndarray,
    faces: np.ndarray,
    materials: np.ndarray,
    light: np.ndarray,
    textures: np.ndarray,
    ambient_visibility: np.ndarray,
) -> np.ndarray:
    """Return the RGBA image (H, W, 4), with a gamma of 2 and nominal range [0, 1].

    A row of `materials` (V, 7) is a linear color, texture coordinates, and the weights of the face and cloth
    `textures`. `ambient_visibility` (H, W) is the fraction of light that ambient occlusion leaves.
    """
    image = np.zeros((face_indices.shape[0], face_indices.shape[1], 4), np.float32)
    material = np.empty(7)
    last = textures.shape[1] - 1
    for y in range(face_indices.shape[0]):
        for x in range(face_indices.shape[1]):
            f = face_indices[y, x]
            if f < 0:
                continue
            a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
            v, w = barycentric[y, x, 0], barycentric[y, x, 1]
            u = 1 - v - w
            for i in range(7):
                material[i] = u * materials[a, i] + v * materials[b, i] + w * materials[c, i]
            column, row = int(material[3] % 1 * last), int(material[4] % 1 * last)
            specular = (u * light[a, 3] + v * light[b, 3] + w * light[c, 3]) * (1 - material[6])
            for i in range(3):
                albedo = material[i] * (1 - material[5] - material[6])
                albedo += material[5] * textures[0, row, column, i] + material[6] * textures[1, row, column, i]
                diffuse = u * light[a, i] + v * light[b, i] + w * light[c, i]
                # Subsurface scattering attenuates red less.
                attenuation = ambient_visibility[y, x] + (0.12 if i == 0 else 0.0) * (1 - ambient_visibility[y, x])
                image[y, x, i] = np.sqrt(max((albedo * diffuse + specular) * attenuation, 0.0))
            image[y, x, 3] = 1
    return image

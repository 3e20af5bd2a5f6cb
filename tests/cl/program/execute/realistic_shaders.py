"""Shaders whose results are checked against the accumulated error bounds of OpenCL C 7.4."""

import numpy as np

from piglit_cl import Requires, python_test


class Bounded:
    """Exact values, with the maximum absolute error of a conforming device.

    Each arithmetic operation adds 1 ulp, which covers both rounding modes and contraction. A built-in function adds the
    larger of its bounds in the full and the embedded profile.
    """

    def __init__(self, value, error=0.0, ulp=0):
        self.value = np.asarray(value, np.float64)
        # The last term allows for flushed subnormals.
        self.error = error + ulp * 2.0**-23 * (abs(self.value) + error) + 2.0**-126

    def __getitem__(self, index):
        return Bounded(self.value[index], self.error[index])

    def __add__(self, other):
        return Bounded(self.value + other.value, self.error + other.error, ulp=1)

    def __sub__(self, other):
        return Bounded(self.value - other.value, self.error + other.error, ulp=1)

    def __mul__(self, other):
        error = abs(self.value) * other.error + abs(other.value) * self.error + self.error * other.error
        return Bounded(self.value * other.value, error, ulp=1)

    def __truediv__(self, other):
        value = self.value / other.value
        return Bounded(value, (self.error + abs(value) * other.error) / (abs(other.value) - other.error), ulp=3)

    def apply_monotonic(self, function, ulp):
        value = function(self.value)
        ends = [abs(function(self.value + sign * self.error) - value) for sign in (-1, 1)]
        return Bounded(value, np.maximum(*ends), ulp)

    def compute_sin(self):
        return Bounded(np.sin(self.value), self.error, ulp=4)

    def compute_dot(self, other):
        terms = self * other
        return terms[..., 0:1] + terms[..., 1:2] + terms[..., 2:3]

    def normalize_vector(self):
        return self * self.compute_dot(self).apply_monotonic(lambda x: x**-0.5, ulp=4)

    def check(self, cl, actual):
        actual = actual.reshape(self.value.shape)
        mismatches = ~(abs(actual - self.value) <= self.error)
        index = tuple(map(int, np.unravel_index(mismatches.argmax(), mismatches.shape)))
        cl.check(
            not mismatches.any(),
            f"{mismatches.sum()} of {mismatches.size} values differ: at {index} expected {self.value[index]:.9g} "
            f"within {self.error[index]:.3g}, got {actual[index]:.9g}",
        )


MARBLE = """
float lattice(uint2 cell, uint seed)
{
    uint h = (cell.x * 0x2c1b3c6du + cell.y * 0x297a2d39u) ^ seed;
    h = (h ^ h >> 15) * 0x5bd1e995u;
    return (h >> 20) * 0x1p-12f;
}

float blend(float from, float to, float t) { return from + (to - from) * t; }

float noise(float2 p, uint seed)
{
    uint2 cell = convert_uint2(p);
    float2 t = p - floor(p);
    t = t * t * (3.0f - 2.0f * t);
    return blend(blend(lattice(cell, seed), lattice(cell + (uint2)(1, 0), seed), t.x),
                 blend(lattice(cell + (uint2)(0, 1), seed), lattice(cell + (uint2)(1, 1), seed), t.x), t.y);
}

kernel void marble(uint seed, int octaves, float4 dark, float4 light, global float4 *image)
{
    float2 p = (float2)((float)get_global_id(0), (float)get_global_id(1)) * 0x1p-5f;
    float phase = 6.0f * p.x, weight = 4.0f;
    for (int octave = 0; octave < octaves; octave++, p *= 2.0f, weight *= 0.5f)
        phase += weight * noise(p, seed + octave);
    float shade = 0.5f + 0.5f * sin(phase);
    image[get_global_id(1) * get_global_size(0) + get_global_id(0)] = dark + (light - dark) * shade;
}
"""


def compute_noise(x, y, seed):
    """`x` and `y` are exact in float, so the device selects the same lattice cell."""

    def hash_lattice_point(right, down):
        h = ((x + right).astype(np.uint32) * 0x2C1B3C6D + (y + down).astype(np.uint32) * 0x297A2D39) ^ seed
        return Bounded(((h ^ h >> 15) * 0x5BD1E995 >> 20) / 4096)

    def interpolate_smoothly(start, end, t):
        return start + (end - start) * (t * t * (Bounded(3) - Bounded(2) * t))

    top, bottom = (
        interpolate_smoothly(hash_lattice_point(0, down), hash_lattice_point(1, down), Bounded(x % 1))
        for down in (0, 1)
    )
    return interpolate_smoothly(top, bottom, Bounded(y % 1))


@python_test("Realistic procedural shader")
def check_procedural_shader(cl):
    width, height, octaves = 48, 40, 4
    seed = int(cl.rng.integers(2**31))
    dark, light = cl.rng.random((2, 4), np.float32)
    image = cl.output(np.float32, width * height * 4)
    arguments = np.uint32(seed), np.int32(octaves), dark.tobytes(), light.tobytes(), image
    cl.launch(cl.build(MARBLE), "marble", *arguments, global_size=[width, height])
    y, x = np.indices((height, width))[..., None] / 32
    phase = Bounded(6 * x)
    for octave in range(octaves):
        phase += Bounded(4 / 2**octave) * compute_noise(x * 2**octave, y * 2**octave, seed + octave)
    shade = Bounded(0.5) + Bounded(0.5) * phase.compute_sin()
    (Bounded(dark) + (Bounded(light) - Bounded(dark)) * shade).check(cl, image.read())


LIGHTING = """
typedef struct { float3 position, colour; } Light;
typedef struct { float3 position, normal, albedo; } Surface;

float inner(float3 x, float3 y) { float3 terms = x * y; return terms.x + terms.y + terms.z; }
float3 unit(float3 x) { return x * rsqrt(inner(x, x)); }

kernel void shade(global const Surface *surfaces, constant Light *lights, int count, float3 eye, float shininess,
                  global float *out)
{
    Surface surface = surfaces[get_global_id(0)];
    float3 normal = unit(surface.normal), view = unit(eye - surface.position), sum = surface.albedo * 0.125f;
    for (int i = 0; i < count; i++) {
        float3 path = lights[i].position - surface.position, direction = unit(path);
        float diffuse = inner(normal, direction);
        if (diffuse <= 0.0f) continue;
        float highlight = pow(fmax(inner(normal, unit(direction + view)), 0.0f), shininess);
        sum += lights[i].colour * (surface.albedo + highlight) * diffuse / (1.0f + inner(path, path));
    }
    vstore3(sum / (1.0f + sum), get_global_id(0), out);
}
"""


@python_test("Realistic lighting shader", requires=Requires(version="1.1"))
def check_lighting_shader(cl):
    """Blinn-Phong with tone mapping. A light adds 0 where `diffuse` is 0, so the branch adds no error."""
    count, shininess, eye = 256, 12.5, np.float32([0.5, -1, 6, 0])
    surfaces = cl.rng.uniform([[-1], [-1], [0]], 1, (count, 3, 4)).astype(np.float32)
    lights = cl.rng.uniform([[-3, -3, 2, 0], [5, 5, 5, 0]], [[3, 3, 4, 1], [20, 20, 20, 1]], (5, 2, 4))
    lights = lights.astype(np.float32)
    out = cl.output(np.float32, 3 * count)
    arguments = cl.buffer(surfaces), cl.buffer(lights), np.int32(len(lights)), eye.tobytes(), np.float32(shininess)
    cl.launch(cl.build(LIGHTING), "shade", *arguments, out, global_size=[count])

    position, normal, albedo = (Bounded(surfaces[:, member, :3]) for member in range(3))
    normal, view, total = (
        normal.normalize_vector(),
        (Bounded(eye[:3]) - position).normalize_vector(),
        albedo * Bounded(0.125),
    )
    for light_position, colour in lights[..., :3]:
        path = Bounded(light_position) - position
        diffuse = normal.compute_dot(path.normalize_vector()).apply_monotonic(lambda x: np.maximum(x, 0), ulp=0)
        highlight = normal.compute_dot((path.normalize_vector() + view).normalize_vector()).apply_monotonic(
            lambda x: np.maximum(x, 0) ** shininess, ulp=16
        )
        total += Bounded(colour) * (albedo + highlight) * diffuse / (Bounded(1) + path.compute_dot(path))
    (total / (Bounded(1) + total)).check(cl, out.read())

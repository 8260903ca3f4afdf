"""Arrays with a short axis are taken apart, with the same bits: lattices, vectors of particles, and clusters."""

import itertools
import os
import random

import numpy as np
import pytest

import lockstep as cp
from support import assert_like_reference, assert_same_bits, count_launches, noise

SEEDS = int(os.environ.get("LOCKSTEP_TEST_PROGRAMS", "4"))
D2Q9 = list(itertools.product([0, 1, -1], repeat=2))
D3Q19 = [c for c in itertools.product([0, 1, -1], repeat=3) if 0 in c]


def lattice(xp, velocities, extents, axis, steps, reads=False):
    """Lattice Boltzmann with the populations first or last, and walls given by a mask."""
    count, space = len(velocities), tuple(range(len(extents)))
    opposite = [velocities.index(tuple(-each for each in c)) for c in velocities]
    at = (lambda k: (k,)) if axis == 0 else (lambda k: (..., k))
    f = xp.asarray(np.moveaxis(1 + 0.01 * noise((count, *extents)), 0, axis).copy())
    solid = xp.asarray(noise(extents, bool))
    directions = [
        xp.asarray(np.reshape(c, (-1, *[1] * len(extents)) if axis == 0 else -1)) for c in np.transpose(velocities)
    ]
    for _ in range(steps):
        for k, c in enumerate(velocities):
            f[at(k)] = xp.roll(f[at(k)], c, space)
        reflected = f[:, solid][opposite] if axis == 0 else f[solid][:, opposite]
        rho = f.sum(axis=axis)
        u = [(f * each).sum(axis=axis) / rho for each in directions]
        equilibrium = xp.empty_like(f)
        for k, c in enumerate(velocities):
            cu = sum(each * part for each, part in zip(c, u, strict=True))
            equilibrium[at(k)] = rho / count * (1 + 3 * cu + 4.5 * cu**2)
        f += 0.6 * (equilibrium - f)
        f[(slice(None), solid) if axis == 0 else solid] = reflected
        del reflected, rho, u, cu, equilibrium
        if reads:
            float(f[(0,) * f.ndim])
    return f


@pytest.mark.parametrize(
    ("velocities", "extents", "axis"), [(D2Q9, (37, 41), -1), (D2Q9, (37, 41), 0), (D3Q19, (20, 21, 23), 0)]
)
def test_lattice_boltzmann_takes_one_kernel_a_step(compiled, velocities, extents, axis):
    assert_like_reference(lambda: lattice(cp, velocities, extents, axis, 6))
    few, many = (count_launches(lambda n=n: lattice(cp, velocities, extents, axis, n))[1] for n in (6, 10))
    assert many - few <= 4


def test_the_components_of_a_large_lattice_are_not_taken_for_a_loop(compiled):
    def run(steps):
        f = cp.asarray(noise((27, 40, 41)))
        for _ in range(steps):
            rho, new = cp.roll(f[0], 1, 0) + f[26], cp.empty_like(f)
            for k in range(27):
                cu = k * rho + 1
                new[k] = 0.01 * rho * (1 + 3 * cu + 4.5 * cu**2) / (2 + cu**2) - 0.001 * k * cu
            f = 0.5 * (f + new)
        return f

    assert_like_reference(lambda: run(6))
    assert count_launches(lambda: run(10))[1] - count_launches(lambda: run(6))[1] <= 4


def test_a_step_that_the_host_reads_is_taken_apart_too(compiled):
    assert_like_reference(lambda: lattice(cp, D2Q9, (37, 41), -1, 2, reads=True))
    few, many = (count_launches(lambda n=n: lattice(cp, D2Q9, (37, 41), -1, n, reads=True))[1] for n in (2, 4))
    assert many - few <= 2 * 2


def test_running_sums_over_components_stay_in_the_kernel_of_the_step(compiled):
    def run(steps):
        f = cp.asarray(noise((9, 40, 41)))
        for _ in range(steps):
            u = cp.zeros((2, 40, 41))
            for k, (cx, cy) in enumerate(D2Q9):
                u[0] += cx * f[k]
                u[1] += cy * f[k]
            f = 0.1 * f + u[0] * 0.1 - u[1] * 0.05
        return f

    assert_like_reference(lambda: run(8))
    assert count_launches(lambda: run(12))[1] == count_launches(lambda: run(8))[1]


def gravity(position, mass):
    dx, dy, dz = (position[None, :, k] - position[:, None, k] for k in range(3))
    weight = dx**2 + dy**2 + dz**2
    apart = weight > 0
    weight[apart] = (weight[apart] + 0.01) ** -1.5
    return cp.stack([(d * weight) @ mass for d in (dx, dy, dz)], axis=1)


def lennard_jones(position, _):
    d = position[:, None, :] - position[None, :, :]
    square = (d**2).sum(axis=2) + 1
    cp.fill_diagonal(square, np.inf)
    return (d * (2 * square**-7 - square**-4)[..., None]).sum(axis=1)


def by_einsum(position, mass):
    d = position[None] - position[:, None]
    return cp.einsum("ijk,ij->ik", d, mass * (cp.einsum("ijk,ijk->ij", d, d) + 0.01) ** -1.5)


@pytest.mark.parametrize("force", [gravity, lennard_jones, by_einsum])
def test_all_pairs_need_no_square_temporary(compiled, force):
    def run(n, steps):
        position, mass = cp.asarray(noise((n, 3))), cp.asarray(noise(n, seed=1))
        for _ in range(steps):
            position += 0.01 * force(position, mass)
        return position

    for steps in (1, 6):
        assert_like_reference(lambda steps=steps: run(67, steps))
        cp.reset_stats()
        before = cp.stats().bytes_in_use
        run(1000, steps).get()
        assert cp.stats().peak_bytes_in_use - before < 1000**2


def test_the_diagonal_of_a_computed_matrix_takes_any_vector(compiled):
    def program(xp):
        a, b = xp.asarray(noise((37, 37))) * 2, xp.asarray(noise((37, 37))).T + 1
        xp.fill_diagonal(a, a[::-1, 3] + 1)
        xp.fill_diagonal(b, -0.0)
        return a, b * a

    assert_same_bits(program(cp), program(np))


def random_program(seed, steps):
    """A step of statements that mix, permute, shift and reduce components, along any axis of any short length."""
    choose = random.Random(seed)
    count, axis = choose.choice([2, 3, 4, 5, 9]), choose.randrange(3)
    dtype, shape = choose.choice(["f4", "f8", "f8", "i4", "c16"]), [34, 35]
    shape.insert(axis, count)
    long_axes = [each for each in range(3) if each != axis]
    host = noise(shape, dtype, seed)
    host.flat[:count] = 0 if dtype == "i4" else choose.choice([-0.0, -0.0, np.inf, np.nan])
    a, b, mask = cp.asarray(host), cp.asarray(noise(shape, dtype, seed + 1)), cp.asarray(noise((34, 35), bool))
    forms = [(choose.randrange(11), choose.sample(range(count), count), choose.choice(long_axes)) for _ in range(5)]
    reductions = [getattr(cp, choose.choice(["sum", "sum", "max", "min", "prod"])) for _ in forms]
    at, seen = lambda k: (*[slice(None)] * axis, k), []
    for _ in range(steps):
        for (form, order, along), reduce in zip(forms, reductions, strict=True):
            match form:
                case 0:
                    a = a - reduce(a * b, axis=axis, keepdims=True).astype(dtype)
                case 1:
                    b = b + reduce(a - b, axis=along, keepdims=True).astype(dtype)
                case 2:
                    for k in order[1:]:
                        a[at(k)] = cp.roll(a[at(k)], (k % 3 - 1, k // 3), (0, 1))
                case 3:
                    a = cp.stack([a[at(k)] + b[at(order[0])] for k in order], axis) * b
                case 4:
                    b = a[at(order)] - b
                case 5:
                    a[at(order[:2])] = a[at(order[-2:])] + 1
                case 6:
                    a[at(order[0])][0] = b[at(order[1])][-1]
                case 7:
                    either = [axis, along][order[0] % 2]
                    a = cp.roll(a, 1, either) + cp.flip(b, either)
                case 8:
                    seen.append(reduce(a + b))
                case 9:
                    rows = cp.moveaxis(a, axis, -1)
                    rows[mask] = rows[mask][:, order]
                case 10:
                    b = b + a.reshape(shape[::-1]).T
    return [a, b, *seen]


@pytest.mark.parametrize("steps", [1, 5])
def test_random_programs_keep_their_bits(compiled, steps):
    for seed in range(SEEDS):
        assert_like_reference(lambda seed=seed: random_program(100 * steps + seed, steps))


def test_a_list_along_a_short_axis_is_read_and_written_as_in_numpy(device):
    def program(xp, seed):
        choose = random.Random(seed)
        a = xp.asarray(noise((5, 40, 4, 36), "f4")[:, :, :, : choose.choice([36, 3])])
        listed = [choose.randrange(-4, 4) for _ in range(choose.randint(1, 5))]
        indices = xp.asarray(listed, dtype="i2") if seed % 2 else listed
        forms = [
            (indices,),
            (indices, -1),
            (..., indices, slice(None)),
            (2, slice(None), indices),
            (slice(1, 3), 7, indices),
        ]
        key, other = choose.choice(forms), xp.asarray([3, 0])
        first = a[key]
        a[key] = choose.choice([first[::-1] * 2, 7, first[..., :1]])
        a[other] = a[:2]
        other -= 1
        return first, a[other], a

    for seed in range(40):
        assert_same_bits(program(cp, seed), program(np, seed))
    with pytest.raises(IndexError, match="index 5 is outside axis 0"):
        cp.zeros((5, 100))[cp.asarray([0, 5])].get()

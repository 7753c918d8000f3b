"""Two-electron integrals in the molecular-orbital basis by einsum, then the Fock matrix and the MP2 energy."""

import numpy as np

KIND = "blas"


def make(rng, scale=1):
    n = int(28 * scale**0.25)
    factors = rng.normal(0, 0.1, (40, n, n))
    factors += factors.transpose(0, 2, 1)
    orbitals = np.linalg.qr(rng.standard_normal((n, n)))[0]
    energies = np.r_[np.linspace(-3, -0.5, 6), np.linspace(0.2, 4, n - 6)]
    return np.tensordot(factors, factors, (0, 0)), orbitals, energies, 6


def run(integrals, C, energies, occupied):
    density = C[:, :occupied] @ C[:, :occupied].T
    fock = 2 * np.einsum("pqrs,rs->pq", integrals, density) - np.einsum("prqs,rs->pq", integrals, density)
    mo = np.einsum("pqrs,pi,qj,rk,sl->ijkl", integrals, C, C, C, C, optimize=True)
    o, v = slice(None, occupied), slice(occupied, None)
    ovov = mo[o, v, o, v]
    gap = energies[o, None] - energies[None, v]
    amplitudes = ovov / (gap[:, :, None, None] + gap[None, None, :, :])
    ladder = np.einsum("icjd,acbd->iajb", amplitudes, mo[v, v, v, v], optimize=True)
    return fock, np.einsum("iajb,iajb->", amplitudes, 2 * ovov - ovov.swapaxes(1, 3)), ladder

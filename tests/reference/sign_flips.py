"""The block sign-flip test of one series, from its Gram matrix and a matrix of signs."""

import numpy as np


def merge_bins(bin_sums, count):
    """Return blocks x features."""
    edges = (np.arange(1, count) * len(bin_sums) + count // 2) // count
    return np.array([part.sum(axis=0) for part in np.split(bin_sums, edges)])


def normalize_blocks(blocks):
    energies = np.sum(blocks**2, axis=0)
    return blocks / np.sqrt(energies + 1e-4 * energies.max() + 1e-14)


def compute_gram(blocks, weights):
    return (
        blocks @ blocks.T
        if weights is None
        else normalize_blocks(blocks) * weights @ normalize_blocks(blocks).T
    )


def choose_blocks(bin_sums, count, min_count, weights):
    while True:
        blocks = merge_bins(bin_sums, count)
        centring = np.eye(count) - 1 / count
        gram = centring @ compute_gram(blocks, weights) @ centring
        if count <= min_count or gram.trace(1) <= 0.2 * gram.trace():
            return blocks
        count = max(count // 2 | 1, min_count)


def draw_signs(seed, resamples, gram):
    signs = np.random.default_rng(seed).integers(2, size=(1 + resamples, len(gram))) * 2.0 - 1
    signs[0], energies = 1, gram.diagonal()
    return signs if (energies - energies[::-1]) @ np.arange(len(gram)) >= 0 else signs[:, ::-1]


def estimate_inflation(gram, signs):
    count = len(gram)
    signed_grams = signs[:, :, None] * gram * signs[:, None]
    mean_energies = signed_grams.sum(axis=(1, 2)) / count
    covariances = signed_grams.trace(1, 1, 2) - mean_energies * (count - 1) / count
    corrections = 2 * (covariances / (gram.trace() - mean_energies) + 1 / count)
    return np.maximum(1 + np.where(corrections < 0, corrections * count / (count + 60), corrections), 0.5)


def centre_blocks(blocks):
    return (blocks - blocks.mean(axis=0)) * np.sqrt(len(blocks) / (len(blocks) - 1))

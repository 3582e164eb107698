"""The video cues in plain NumPy, on planes of cells."""

import numpy as np
from scipy import ndimage
from scipy.special import expit

SENSOR_AXES = ((-2, 1), (-1, 1), (-2, -1), (-1, -1))


def compute_norm(vectors, floor=0.0):
    return np.sqrt(vectors[0] ** 2 + vectors[1] ** 2 + floor**2)


def pool_cells(image, side):
    return image.reshape(len(image) // side, side, -1, side).mean(axis=(1, 3))


def warp_planes(planes, field):
    coordinates = np.indices(field.shape[1:]) + field[::-1]
    return np.array(
        [ndimage.map_coordinates(plane, coordinates, order=1, mode="nearest") for plane in planes]
    )


def compute_sensor_gradient(maps, turns):
    axis, sign = SENSOR_AXES[turns % 4]
    return sign * np.gradient(maps, axis=axis)


def compute_weighted_mean(values, weight, floor=0.01):
    return np.mean(values * weight) / (weight.mean() + floor)


def fit_camera(start, end, shape, error):
    x, y = (((start + end) - (np.array(shape[::-1]) - 1)) / (2 * shape[0])).T
    flow, one, zero = (end - start).T, np.ones_like(x), np.zeros_like(x)
    design = np.array([[one, zero, x, -y, y, zero, x * x, x * y], [zero, one, y, x, zero, y, x * y, y * y]])
    coef = np.r_[np.median(flow, axis=1), np.zeros(6)]
    for _ in range(8):
        norms = compute_norm(flow - coef @ design)
        weight = 1 / (1 + (error / 0.03) ** 2) / (1 + (norms / (1.5 * max(np.median(norms), 0.02))) ** 2) ** 2
        covariance = np.linalg.inv(np.einsum("ain,ajn,n->ij", design, design, weight))
        coef = covariance @ np.einsum("ain,an,n->i", design, flow, weight)
    norms = compute_norm(flow - coef @ design)
    return coef, np.sqrt(covariance.diagonal() * (weight @ norms**2) / flow.size), np.median(norms)


def compute_feature_maps(behind, ahead):
    """Return the states and the changes by name, from two motion-compensated pairs."""
    states, changes, gain = {}, {}, 510 / (behind.contrast + ahead.contrast)

    def add_parts(name, before, after):
        states[name], changes[name] = (after + before) / 2, after - before

    bands = zip(("fine", "mid", "coarse"), (0.05, 0.05, 0.2), behind.bands, ahead.bands, strict=True)
    for name, floor, first, second in bands:
        side, image = len(first.image) // ahead.motion.shape[1], gain * (first.image + second.image) / 2
        (r0, d0), (r1, d1) = (gain * (np.array(band[1:]) - band.image) for band in (first, second))

        def correlate(p, q, side=side, floor=floor):
            powers = (pool_cells(p * p, side) + floor**2) * (pool_cells(q * q, side) + floor**2)
            return pool_cells(p * q, side) / np.sqrt(powers)

        add_parts(f"{name} error", *(np.log(pool_cells(abs(x), side) + floor) for x in (r0, r1)))
        add_parts(f"{name} difference", *(np.log(pool_cells(abs(x), side) + floor) for x in (d0, d1)))
        add_parts(f"{name} sticking", correlate(r0, d0), correlate(r1, d1))
        add_parts(f"{name} ghost", correlate(r0, d1), correlate(r1, d0))
        states[f"{name} flicker"], states[f"{name} wobble"] = correlate(r0, r1), correlate(d0, d1)
        if name != "coarse":
            states[f"{name} sharpness"] = np.log(pool_cells(image**2, side) + floor**2 + floor) / 2
            add_parts(f"{name} survival", correlate(image, r0), correlate(image, r1))
            add_parts(f"{name} stillness", correlate(image, d0), correlate(image, d1))
        norm = r0**2 + r1**2 + 1.5**2 / 2
        changes[f"{name} surprise"] = pool_cells((r1**2 - r0**2) / norm, side) / 2
        changes[f"{name} rebound"] = pool_cells((r1**2 - r0**2) * r0 * r1 / norm**2, side)
    motions = np.array([behind.motion, ahead.motion])
    flows, residuals = motions[:, 2:4], motions[:, 2:4] - motions[:, 4:6]
    add_parts("speed", *(np.log(compute_norm(flow) + 0.1) for flow in residuals))
    add_parts("image speed", *(np.log(compute_norm(flow) + 0.1) for flow in flows))
    add_parts("occlusion", *np.log(motions[:, 6] + 0.05))
    velocity, acceleration = (residuals[1] - residuals[0]) / 2, residuals.sum(axis=0)
    heading, pull = (x / (compute_norm(x) + 0.3) for x in (velocity, acceleration))
    states["acceleration"] = np.log(compute_norm(acceleration) + 0.1)
    states["rightward pull"], states["downward pull"] = pull
    changes["rightward flow"], changes["downward flow"] = heading
    changes["slowing"] = -(heading * pull).sum(axis=0)
    divergence = np.gradient(velocity[0], axis=1) + np.gradient(velocity[1], axis=0)
    changes["divergence"] = np.tanh(2 * divergence / (compute_norm(velocity) + 0.3))
    advected = {"steepening": "speed", "leading error": "coarse error", "leading sharpness": "mid sharpness"}
    for name, state in advected.items():
        changes[name] = np.tanh(-2 * (heading * np.gradient(states[state])[::-1]).sum(axis=0))
    return states, changes


def follow_cells(frames, shifts):
    """Warp the planes of each frame onto the first, by chaining the shifts."""
    warped, step, total = [frames[0]], shifts[0], 0
    for planes, shift in zip(frames[1:], shifts[1:], strict=True):
        total = total + step
        warped.append(warp_planes(planes, total))
        step = warp_planes(shift, total)
    return warped


def compute_product(product, states, changes, turns):
    """`states` has nine frames of each state, by name."""
    change, lag, contrast, name = product
    values = states[change][4 + lag] - states[change][4 - lag] if lag else changes[change]
    now, deviation = states[name][4], states[name][4] - states[name].mean(axis=0)
    weights = {
        "high": now - now.mean(),
        "peaking": deviation,
        "nearby": ndimage.uniform_filter(now, 5) - now,
        "later-row": np.tanh(3 * compute_sensor_gradient(deviation, turns)),
        "later-column": np.tanh(3 * compute_sensor_gradient(deviation, turns + 1)),
        "brisk": expit(3 * (now + 0.7)),
        "any": 1,
    }
    return np.mean(np.tanh(values / (2 * abs(values).mean() + 0.01)) * weights[contrast])


def compute_shutter_terms(behind, ahead, turns):
    velocities = (ahead - behind)[1:8, 2:4] / 2
    highpass = velocities[3] - velocities.mean(axis=0)
    across = compute_sensor_gradient(highpass, turns + 1)
    shear = compute_sensor_gradient(highpass, turns) + np.stack([across[1], -across[0]]) / 2
    shear *= shear.shape[1 + turns % 2]
    total, camera = np.split((ahead + behind)[4, 2:6], 2)
    quick = total - (velocities[5] - velocities[1]) / 5
    products = [shear / compute_norm(shear, 0.15) * a / compute_norm(a, 0.03) for a in (total, quick, camera)]
    return np.r_[np.mean(products[:2], axis=(2, 3)).ravel(), products[2].mean()]


def compute_motion_terms(states, velocities, behind, ahead, turns):
    velocity, speed, power = (
        velocities[4],
        compute_norm(velocities[4]),
        np.exp(2 * states["mid sharpness"][4]),
    )
    confidence = power / (power + 4) / (1 + 10 * ((ahead + behind)[4, 6] / compute_norm(velocity, 1)) ** 2)
    weight, fast_weight = (confidence * speed**2 / (speed**2 + half**2) for half in (0.5, 3))
    terms = list(compute_shutter_terms(behind, ahead, turns))
    for lag in (1, 2, 4):
        before, after = velocities[4 - lag], velocities[4 + lag]
        change, speeds = compute_norm(before - after), (compute_norm(before), compute_norm(after))
        deceleration = ((before - after) * velocity).sum(axis=0) / ((speed + 0.3) * (change + 0.3))
        bounce = np.maximum(-(before * after).sum(axis=0), 0) / (speeds[0] * speeds[1] + 0.3)
        terms += [
            compute_weighted_mean(deceleration, weight),
            compute_weighted_mean(deceleration * change / (change + 3), weight),
            compute_weighted_mean(bounce * np.log((speeds[0] + 0.15) / (speeds[1] + 0.15)), confidence, 0.1),
        ]
    for lag in (1, 2, 4):
        for x in (states["speed"], states["coarse error"]):
            slope, curvature = x[4 + lag] - x[4 - lag], x[4 + lag] + x[4 - lag] - 2 * x[4]
            terms.append(
                np.mean(slope * (3 * curvature**2 - slope**2) / (slope**2 + curvature**2 + 0.1) ** 1.5)
            )
    rightward, downward = (
        [
            *(compute_weighted_mean(component / (speed + 0.3), w) for w in (weight, fast_weight)),
            np.mean(component**3) / (np.mean(speed**3) + 0.01),
        ]
        for component in velocity
    )
    u, v = (plane - plane.mean() for plane in (ahead - behind)[4, 2:4] / 2)
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in u.shape), indexing="ij")
    expansions = u * x + v * y, np.gradient(u, axis=1) + np.gradient(v, axis=0)
    terms += [*downward, *(np.mean(np.tanh(expansion) * confidence) for expansion in expansions)]
    return terms, [*compute_shutter_terms(behind, ahead, turns + 1)[[1, 0, 3, 2, 4]], *rightward]


def compute_word_frequency(history, word):
    """`history` has five frames of one state."""
    increments = np.diff(history, axis=0)
    magnitude = abs(increments).mean(axis=0)
    symbols = np.where(abs(increments) > magnitude / 2, np.sign(increments), 0)
    matches = (["-0+".index(symbol) - 1 for symbol in word] == symbols.T).all(axis=-1).T
    return np.mean(matches * magnitude / (magnitude + 0.3))


def summarize_pair(pair, tracks):
    (fine, mid, coarse), gain, motion = pair.bands, 255 / pair.contrast, pair.motion
    residual, difference = gain * (np.array(coarse[1:]) - coarse.image)
    error, flow = pool_cells(abs(residual), 4), motion[2:4] - motion[4:6]
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in error.shape), indexing="ij")
    centre, moving = np.exp(-2 * (x**2 + y**2)), 1 - 0.25 / compute_norm(flow, 0.5) ** 2
    return [
        np.average(pool_cells(residual, 4), weights=1 / (1 + (error / 1.5) ** 2)),
        difference.mean(),
        np.average(pool_cells(difference, 4), weights=centre),
        abs(difference).mean(),
        np.median(error),
        *(gain * abs(band.image).mean() for band in (fine, mid)),
        compute_norm(flow).mean(),
        moving.mean(),
        *motion[4:6].mean(axis=(1, 2)),
        *(compute_weighted_mean(plane, moving * centre**0.5 / (1 + 10 * motion[6] ** 2)) for plane in flow),
        len(tracks.found),
        np.sum(~tracks.found) / (len(tracks.found) + 1),
        np.log(tracks.error[tracks.found] + 0.003).mean(),
    ]

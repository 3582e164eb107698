"""The loop of both training stages, on one core. It is seeded, and resumes from its checkpoint."""

import logging

import numpy as np
import torch
from torch import nn

from arrowts._utils.threads import limit_blas_threads
from arrowts.io.atomic import write_atomically

WARM_UP_STEPS, CHECKPOINT_STEPS = 100, 500
WEIGHT_DECAYS = {"first": 0.05, "second": 0.05, "context": 0.3, "mixing": 0.3, "output": 0.3}
LABEL_NOISE = 0.03  # some kinds of signal look reversed, and should not be memorised


def make_schedule(step_count, peak_rate):
    """Return the learning rate of each step of one cycle: a warm-up, a plateau and a linear decay."""
    steps = np.arange(step_count)
    return peak_rate * np.minimum((steps + 1) / WARM_UP_STEPS, 1.2 * (1 - steps / step_count)).clip(max=1)


def optimise_network(network, compute_scores, schedule, checkpoint_path):
    """Minimise the logistic loss of ``compute_scores(step, rng)``, where every example runs forwards."""
    torch.set_num_threads(1)
    groups = [
        {"params": [array], "weight_decay": WEIGHT_DECAYS.get(name, 0)}
        for name, array in network.weights.items()
    ]
    optimizer, first_step, losses = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True), 0, []
    if checkpoint_path.exists():
        first_step, network_state, optimizer_state = torch.load(checkpoint_path)
        network.load_state_dict(network_state)
        optimizer.load_state_dict(optimizer_state)
    with limit_blas_threads():
        for step in range(first_step, len(schedule)):
            torch.manual_seed(step)
            scores = compute_scores(step, np.random.default_rng(step))
            loss = -torch.log(LABEL_NOISE + (1 - 2 * LABEL_NOISE) * scores.sigmoid()).mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for group in optimizer.param_groups:
                group["lr"] = float(schedule[step])
            optimizer.step()
            losses.append(loss.item())
            if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == len(schedule):
                mean_loss = np.mean(losses[-CHECKPOINT_STEPS:])
                logging.info(
                    "%s: step %d of %d, loss %.3f", checkpoint_path.stem, step + 1, len(schedule), mean_loss
                )
                with write_atomically(checkpoint_path) as file:
                    torch.save((step + 1, network.state_dict(), optimizer.state_dict()), file)
    return network.eval()

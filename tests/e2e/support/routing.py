"""A token whose last chosen expert nearly ties with the next may take either, so no bound holds for its logits."""

import torch

# Between a router's scores, whose spread is about 1. Rounding to f16 moves them by under a tenth of this.
CLEAR_GAP = 0.02


def _smallest_gaps(model, routers, ids):
    gaps = []

    def record(router, inputs, outputs):
        scores, _, chosen = outputs
        best = (scores.log() if hasattr(router, "per_expert_scale") else scores).topk(chosen.shape[1] + 1).values
        gaps.append(best[:, -2] - best[:, -1])

    hooks = [router.register_forward_hook(record) for router in routers]
    model(torch.tensor([ids]), use_cache=False)
    for hook in hooks:
        hook.remove()
    return torch.stack(gaps).amin(0)


def with_clear_routes(model, ids, gap=CLEAR_GAP):
    """The ids, with others in place of those at which a router is undecided."""
    routers = [module for module in model.modules() if type(module).__name__.endswith("Router")]
    ids = list(ids)
    while routers and len(unclear := torch.nonzero(_smallest_gaps(model, routers, ids) < gap)):
        for position in unclear.flatten().tolist():
            ids[position] = 300 + (ids[position] + 1) % 600
    return ids

"""RWKV's states under `weft serve`."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from support.reference import Reference
from support.server import Server
from support.tiny_rwkv import TinyRwkv


@pytest.mark.long
def test_requests_that_share_a_prefix_each_get_a_cold_run_s_scores(tmp_path):
    tiny = TinyRwkv("7", tmp_path, layers=2)
    prompts = [tiny.ids(140)[:shared] + tiny.ids(20 + i) for i, shared in enumerate([140, 140, 70, 0, 70])]

    def best_score(prompt):
        reply = server.client.completions.create(model="any", prompt=prompt, temperature=0, max_tokens=3, logprobs=1)
        return reply.choices[0].logprobs.token_logprobs[0]

    with Server(tiny.st) as server, ThreadPoolExecutor(2) as clients:
        scores = list(clients.map(best_score, prompts))
    for prompt, score in zip(prompts, scores, strict=True):
        reference = Reference(tiny.model, prompt)
        expected = torch.from_numpy(reference.logits[-1]).log_softmax(0).max()
        assert score == pytest.approx(float(expected), abs=2 * reference.logit_tolerance)

"""A causal language model from the Hugging Face hub as a scorer of sentences."""

import re
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


class CausalScorer:
    """Gives each sentence's log probability, with its full stop.

    A batch goes through the network as one prefix tree, in which a token sees only its ancestors.
    The sentences of an N-best list share their beginnings, which are then computed once.
    """

    def __init__(self, name: str, dtype: torch.dtype = torch.float32) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
        # Logits lie far below 0, where bfloat16 is coarse. Centring them changes no probability.
        head = self.network.get_output_embeddings()
        head.weight = torch.nn.Parameter(head.weight - head.weight.mean(0))
        self.network.to(dtype)

    @torch.inference_mode()
    def __call__(self, sentences: Sequence[str]) -> list[float]:
        spelled = self.tokenizer([as_written(each) for each in sentences])["input_ids"]
        tokens, ancestors = [self.tokenizer.bos_token_id], [[0]]
        children: dict[tuple[int, int], int] = {}
        paths = []
        for sentence in spelled:
            node = 0
            for token in sentence[:-1]:  # nothing is predicted from the last
                if (node, token) not in children:
                    children[node, token] = len(tokens)
                    ancestors.append([*ancestors[node], len(tokens)])
                    tokens.append(token)
                node = children[node, token]
            paths.append(ancestors[node])
        mask = torch.full((len(tokens), len(tokens)), -torch.inf, dtype=self.network.dtype)
        for node, seen in enumerate(ancestors):
            mask[node, seen] = 0
        logits = self.network(
            torch.tensor([tokens]),
            attention_mask=mask[None, None],
            position_ids=torch.tensor([[len(seen) - 1 for seen in ancestors]]),
            use_cache=False,
        ).logits[0]
        totals = torch.cat([rows.float().logsumexp(1) for rows in logits.split(8)])
        return [
            float((logits[path, sentence].float() - totals[path]).sum())
            for path, sentence in zip(paths, spelled, strict=True)
        ]


def as_written(sentence: str) -> str:
    """A recogniser's lower-case words, a little more like the text that the network has read."""
    sentence = re.sub(r"\bi\b", "I", sentence)
    return f"{sentence[:1].upper()}{sentence[1:]}."

"""Generates text with GPT-2 in plain NumPy, then with the same function under sot. It downloads 350 MB of weights.

pip install ".[examples]"
python examples/gpt2.py "Alan Turing was"
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import sot


def gelu(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def softmax(x):
    e = np.exp(x - x.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def norm(x, weights, name):
    standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def linear(x, weights, name):
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(x, weights, name, keys, values, start):
    heads, _, width = keys.shape
    end = start + len(x)
    query, key, value = linear(x, weights, f"{name}.c_attn").reshape(len(x), 3, heads, width).transpose(1, 2, 0, 3)
    keys[:, start:end], values[:, start:end] = key, value
    scores = query @ keys[:, :end].transpose(0, 2, 1) / width**0.5
    is_future = np.arange(end) > np.arange(start, end)[:, None]
    mixed = softmax(np.where(is_future, -np.inf, scores)) @ values[:, :end]
    return linear(mixed.transpose(1, 0, 2).reshape(x.shape), weights, f"{name}.c_proj")


def next_token(weights, cache, tokens, start):
    """Reads tokens from position `start` on, keeps their keys and values, and gives the likeliest one to follow."""
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][start : start + len(tokens)]
    for layer, (keys, values) in enumerate(cache):
        name = f"h.{layer}"
        x = x + attention(norm(x, weights, f"{name}.ln_1"), weights, f"{name}.attn", keys, values, start)
        hidden = gelu(linear(norm(x, weights, f"{name}.ln_2"), weights, f"{name}.mlp.c_fc"))
        x = x + linear(hidden, weights, f"{name}.mlp.c_proj")
    return np.argmax(weights["wte.weight"] @ norm(x[-1], weights, "ln_f"))


def generate(step, weights, config, prompt, count):
    shape = config["n_head"], len(prompt) + count, config["n_embd"] // config["n_head"]
    cache = [(np.zeros(shape, np.float32), np.zeros(shape, np.float32)) for _ in range(config["n_layer"])]
    tokens, read = list(prompt), 0
    for _ in range(count):
        tokens.append(int(step(weights, cache, np.array(tokens[read:]), read)))
        read = len(tokens) - 1
    return tokens


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("prompt", nargs="?", default="Alan Turing was a mathematician who")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a GPT-2 model on Hugging Face")
    options = parser.parse_args()

    config = json.loads(Path(hf_hub_download(options.model, "config.json")).read_text())
    tokenizer = Tokenizer.from_file(hf_hub_download(options.model, "tokenizer.json")).compile()
    prompt = tokenizer.encode(options.prompt).ids
    if not prompt or not 0 < options.tokens <= config["n_positions"] - len(prompt):
        parser.error(f"give a prompt and at least one token to generate, {config['n_positions']} at most in all")
    stored = load_file(hf_hub_download(options.model, "model.safetensors"))
    weights = {name.removeprefix("transformer."): array for name, array in stored.items()}

    fast = sot.symbolic_translate(next_token)
    results = []
    for name, step in ("NumPy", next_token), ("sot, compiling", fast), ("sot", fast):
        start = time.perf_counter()
        results.append(generate(step, weights, config, prompt, options.tokens))
        print(f"{name:15}{options.tokens / (time.perf_counter() - start):6.1f} tokens/s")
    print(tokenizer.decode(results[-1]))
    if any(tokens != results[0] for tokens in results):
        raise SystemExit("the tokens differ from NumPy's")
    print("The tokens are the same as NumPy's.")


if __name__ == "__main__":
    main()

"""Translate subwords with CTranslate2, and report as `fairseq-generate` does.

    python benchmarks/ctranslate2_peer.py MODEL SOURCE --compute-type int8 --workers 2

It is a program of its own, so that PyTorch's threads are not in its way.
"""

import argparse
import os
import time
from pathlib import Path

import ctranslate2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a converted model")
    parser.add_argument("source", type=Path)
    parser.add_argument("--compute-type", required=True)
    parser.add_argument("--workers", type=int, default=1, help="batches at a time")
    parser.add_argument("--tokens", type=int, help="hold each translation to so many")
    args = parser.parse_args()
    threads = int(os.environ.get("OMP_NUM_THREADS") or len(os.sched_getaffinity(0)))
    translator = ctranslate2.Translator(
        args.model,
        compute_type=args.compute_type,
        inter_threads=args.workers,
        intra_threads=max(1, threads // args.workers),
    )
    lines = [line.split() for line in args.source.read_text(encoding="utf-8").splitlines()]
    lengths = {"min_decoding_length": args.tokens or 1, "max_decoding_length": args.tokens or 201}
    start = time.perf_counter()
    results = translator.translate_batch(
        lines, max_batch_size=32, beam_size=4, return_end_token=True, **lengths
    )
    seconds = time.perf_counter() - start
    for result in results:
        print(*result.hypotheses[0])
    print(f"{sum(len(result.hypotheses[0]) for result in results) / seconds:.2f} tokens/s")


if __name__ == "__main__":
    main()

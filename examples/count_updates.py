"""Print how many updates some epochs take, for a learning rate that reaches zero at their end."""

import argparse
from pathlib import Path

from fairseq_caar.experiments.updates import count_updates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--max-tokens", type=int, required=True)
    parser.add_argument("--epochs", type=int, required=True)
    parser.add_argument("--batches", type=int, default=4, help="GPUs times --update-freq (4)")
    args = parser.parse_args()
    print(count_updates(args.data, args.max_tokens, args.epochs, args.batches))


if __name__ == "__main__":
    main()

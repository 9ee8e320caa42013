"""Options that the races share."""

import argparse


def add_list(parser: argparse.ArgumentParser, flag: str, default: list[str], extra: tuple[str, ...] = ()) -> None:
    known = [*default, *extra]

    def names(text: str) -> list[str]:
        chosen = [name for name in text.split(",") if name]
        if unknown := set(chosen) - set(known):
            raise argparse.ArgumentTypeError(f"unknown: {', '.join(unknown)}")
        return chosen

    also = f"; also {', '.join(extra)}" if extra else ""
    parser.add_argument(flag, type=names, default=default, metavar="A,B", help=f"default: {', '.join(default)}{also}")

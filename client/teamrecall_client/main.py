"""The entry point of `teamrecall`."""

import sys


def main() -> None:
    # Before argparse: it is slow to import, and its exit status 2 would make Claude Code discard the prompt.
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        from teamrecall_client.hooks import entry

        entry.run(sys.argv[2:])
    else:
        from teamrecall_client import cli

        cli.run(sys.argv[1:])

"""Print the tables of docs/benchmarks.md: `python benchmarks/run.py DATA [TABLE...]`."""

import argparse
import tempfile
from pathlib import Path

import field
import hybrid
import names
import operations
import papers
import peers
import review
import scale
from harness import Bench

TABLES = {
    function.__name__: function
    for function in (
        *(peers.comparison, peers.speed, peers.watch),
        *(hybrid.accuracy, hybrid.davis, hybrid.behaviour, hybrid.applying, hybrid.held_out),
        *(field.field, field.counted, field.robustness, field.ablation),
        *(names.naming, names.naming_speed, names.finding, names.distances),
        *(papers.paper_speed, papers.papers, papers.experiments),
        *(scale.linking, scale.length, scale.short_clips, operations.operations),
        *(review.settling, review.responding),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with sets.json, videos/, truth/, instances/ and photos/")
    parser.add_argument("tables", nargs="*", help=f"by default all: {', '.join(TABLES)}")
    parser.add_argument("--sets", nargs="+", help="names in sets.json, in place of each table's own")
    for peer, kind in (("peer", "clusters patches"), ("blob-peer", "subtracts a background"), ("box-peer", "detects")):
        parser.add_argument(f"--{peer}", help=f"a command that takes OUT VIDEO... and {kind}")
    parser.add_argument("--tracker", help="a command that takes VIDEO FIRST_MASK FRAMES and prints seconds a frame")
    parser.add_argument("--field-scorer", help="a command that takes MASKS OBJECTS.csv --set NAME --data DATA")
    parser.add_argument(
        "--work", type=Path, help="a folder that keeps results between calls; empty it when the code changes"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        (work := (arguments.work or Path(scratch)).absolute()).mkdir(parents=True, exist_ok=True)
        commands = arguments.peer, arguments.blob_peer, arguments.box_peer, arguments.tracker, arguments.field_scorer
        bench = Bench(arguments.data.absolute(), work, arguments.sets, *commands)
        for name in arguments.tables or TABLES:
            TABLES[name](bench)

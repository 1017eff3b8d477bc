"""`prove` against z3 on proofs/ and on statements from its own tests, whole process against whole process."""

import json
import subprocess
import tempfile
from pathlib import Path

from common import BINARY, ROOT, Row, get_children_cpu_seconds, run

# z3 does not finish on every statement, so each gets this long and its cost is a lower bound.
Z3_MILLISECONDS = 2000
VERDICTS = {"unsat": "proved", "sat": "refuted"}


def z3(scripts: list[Path]) -> tuple[list[str | None], float]:
    """z3's verdicts and CPU seconds. One process reads all the scripts, so that it starts only once."""
    text = "(reset)\n".join(script.read_text() for script in scripts)
    before = get_children_cpu_seconds()
    command = ["z3", "-in", f"-t:{Z3_MILLISECONDS}"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return [VERDICTS.get(answer) for answer in done.stdout.split()], get_children_cpu_seconds() - before


def race(work: str, files: list[Path]) -> tuple[Row, set[Path]]:
    """One comparison, and the files with a statement that z3 left undecided."""
    with tempfile.TemporaryDirectory() as folder:
        results = run("prove", *files, "--smt", folder)[0]["results"]
        theirs, peer_cost = z3([Path(folder, f"{Path(r['file']).stem}.{r['name']}.smt2") for r in results])
    our_cost = min(run("prove", *files)[1] for _ in range(5))
    pairs = list(zip(results, theirs, strict=True))
    confirmed = sum(result["verdict"] == verdict for result, verdict in pairs)
    undecided = [Path(result["file"]) for result, verdict in pairs if verdict is None]
    agreement = f"z3 confirms {confirmed} of {len(results)} verdicts"
    if undecided:
        agreement += f" and gives up on {len(undecided)} after {Z3_MILLISECONDS / 1000:g} s each"
    agrees = confirmed + len(undecided) == len(results)
    return Row(work, "z3", "run", our_cost, peer_cost, agrees, agreement), set(undecided)


def timed(*command: object) -> tuple[str, float]:
    before = get_children_cpu_seconds()
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    return done.stdout, get_children_cpu_seconds() - before


def compare_test_statements() -> Row:
    """A process for each statement, with five seconds each. The costs are summed where both decide."""
    cases = json.loads((ROOT / "crates/proof/tests/vectors/claims-3.json").read_text())
    ours, theirs, our_cost, peer_cost, agrees = 0, 0, 0.0, 0.0, True
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "one.claims")
        for case in cases:
            file.write_text(f"{case['header']}\nclaim c: {case['claim']}\n")
            output, seconds = timed(
                BINARY, "prove", file, "--smt", folder, "--format", "json", "--threads", 1
            )
            answer, peer_seconds = timed("z3", "-T:5", Path(folder, "one.c.smt2"))
            verdict, peer_verdict = json.loads(output)["results"][0]["verdict"], VERDICTS.get(answer.strip())
            truth = "proved" if case["truth"] else "refuted"
            agrees &= verdict in (truth, "undecided") and peer_verdict in (truth, None)
            ours += verdict == truth and seconds <= 5
            theirs += peer_verdict == truth
            if verdict == peer_verdict:
                our_cost, peer_cost = our_cost + seconds, peer_cost + peer_seconds
    agreement = f"of {len(cases)}, `prove` decides {ours} and z3 {theirs}"
    return Row("`prove` on statements from its tests", "z3", "run", our_cost, peer_cost, agrees, agreement)


def compare() -> list[Row]:
    files = sorted((ROOT / "proofs").glob("*.claims"))
    everything, unfinished = race("`prove` on all of proofs/", files)
    finished = [file for file in files if file not in unfinished]
    same = race(f"the same on the {len(finished)} files that z3 finishes", finished)[0]
    return [everything, same, compare_test_statements()]

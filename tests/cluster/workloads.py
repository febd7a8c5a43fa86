"""Work that can tell afterwards whether it was done properly. It knows nothing of faults."""

import itertools
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import Client, Run, checkout, job, step, wait_until, workflow


class Relay:
    """Many jobs, each of which hands an output, a variable, a path and a mask from step to step.

    Every step reports to a checkpoint in the middle of its numbered output. So the checkpoints count how often a step
    ran, and the log shows whether it ran to its end.
    """

    STEPS = 3

    def __init__(self, jobs):
        self.jobs = jobs
        self.checkpoints = jobs * self.STEPS

    def workflow(self):
        first = step("""
            echo "::add-mask::hidden-$LEG-value"
            echo "$LEG first 1"
            checkpoint "$LEG first"
            echo "baton=baton-$LEG" >> "$GITHUB_OUTPUT"
            echo "CARRIED=carried-$LEG" >> "$GITHUB_ENV"
            echo "/relay/$LEG" >> "$GITHUB_PATH"
            echo "kept-$LEG" > kept
            echo "$LEG first 2"
            """, id="first")
        second = step("""
            for ((line = 1; line <= LINES_EACH; line++)); do
              echo "$LEG second $line"
              if ((line == LINES_EACH / 2)); then checkpoint "$LEG second"; fi
            done
            echo "::set-output name=baton::${{ steps.first.outputs.baton }}-passed"
            """, id="second", env={"LINES_EACH": "${{ endsWith(matrix.leg, '00') && 3000 || 10 }}"})
        third = step("""
            read -r kept < kept
            echo "${{ steps.second.outputs.baton }} $CARRIED ${PATH%%:*} $kept hidden-$LEG-value"
            checkpoint "$LEG third"
            printf '%s' "$LEG ends;"
            """)
        relay = job(first, second, third, env={"LEG": "${{ matrix.leg }}"},
                    strategy={"fail-fast": False, "matrix": {"leg": list(range(self.jobs))}})
        return workflow({"relay": relay})

    def verify(self, test, run, arrivals):
        """The run has ended."""
        test.assertEqual(Counter(run.results().values()), {"success": self.jobs})

        expected = Counter(f"{leg} {name}" for leg in range(self.jobs) for name in ("first", "second", "third"))
        test.assertEqual(Counter(arrivals) - expected, {}, "steps ran again")
        test.assertEqual(expected - Counter(arrivals), {}, "steps did not run")

        *logs, rest = run.log().split(";")
        test.assertEqual((len(logs), rest), (self.jobs, ""))
        for leg, log in enumerate(logs):
            test.assertEqual(log.split("\n"), self._log_of(leg))

    @staticmethod
    def _log_of(leg):
        lines = 3000 if str(leg).endswith("00") else 10
        return ["::add-mask::***", f"{leg} first 1", f"{leg} first 2",
                *(f"{leg} second {line}" for line in range(1, lines + 1)),
                f"::set-output name=baton::baton-{leg}-passed",
                f"baton-{leg}-passed carried-{leg} /relay/{leg} kept-{leg} ***",
                f"{leg} ends"]


def numbers(first, last):
    """What `seq` prints."""
    return "".join(f"{line}\n" for line in range(first, last + 1))


class Stream:
    """Runs that are submitted one after another, from the entry of a `with` block to its end.

    Each has a short log and one past 16 KiB, and every third checks out a work tree of its own. A job reports to a
    checkpoint first of all, so the checkpoints count how often it started.
    """

    SUBMITTERS = 2

    def __init__(self, test, clients=(), pause_seconds=0.4):
        """The clients take turns. By default there is only the test's own."""
        self._test = test
        self._clients = clients or [test.troupe]
        self._pause_seconds = pause_seconds
        self._directory = test.make_directory(test.scratch)
        self._name = self._directory.name
        self._serial = itertools.count()
        self._ended = threading.Event()
        self._acknowledged = {}  # Run ids, by number.
        self._refusals = []

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.SUBMITTERS)
        self._submitters = [self._pool.submit(self._submit_steadily) for _ in range(self.SUBMITTERS)]
        return self

    def __exit__(self, failure, *_):
        self._ended.set()
        self._pool.shutdown(wait=failure is None)
        for submitter in [] if failure else self._submitters:
            submitter.result()

    def advances(self):
        """Waits until a run that is submitted from now on is acknowledged, and its second job has started."""
        first = next(self._serial)

        def done():
            arrivals = set(self._test.checkpoints.arrivals)
            later = [number for number in list(self._acknowledged) if number > first]
            return any(f"{self._name} {number} long" in arrivals for number in later)

        try:
            wait_until(done, "a new run gets on")
        except AssertionError as error:
            raise AssertionError(f"{error}; the last refusals were {self._refusals[-3:]}") from None

    def verify(self, jobs_may_fail=False):
        """Waits for the runs. Returns how many there were. A job that may fail may also have its log marked as cut."""
        test = self._test
        listed = [(int(run["name"].split()[1]), run["id"])
                  for run in test.troupe("runs", "--limit", "1000000", "--json").json["runs"]
                  if run["name"].startswith(self._name)]
        test.assertEqual([number for number, count in Counter(number for number, _ in listed).items() if count > 1], [],
                         "submits made two runs")
        test.assertTrue(self._acknowledged)
        test.assertEqual(self._acknowledged.items() - set(listed), set(), "acknowledged runs are gone")

        for number, run_id in reversed(listed):
            if jobs_may_fail and self._admits_harm(run_id):
                continue
            log = Run(test.troupe, run_id).ends().log()
            test.assertEqual(log.splitlines(), self._log_of(number).splitlines(), f"the log of run {run_id}")

        starts = Counter(name for name in test.checkpoints.arrivals if name.startswith(self._name))
        expected = Counter(f"{self._name} {number} {name}" for number, _ in listed for name in ("short", "long"))
        test.assertEqual(starts - expected, {}, "jobs started again")
        if not jobs_may_fail:
            test.assertEqual(expected - starts, {}, "jobs did not start")
        return len(listed)

    def _admits_harm(self, run_id):
        troupe = self._test.troupe
        return (troupe("wait", run_id, "--json", code=None).json["status"] == "failure"
                or '"kind":"cut"' in troupe("logs", run_id, "--json").out)

    def _submit_steadily(self):
        while not self._ended.is_set():
            number = next(self._serial)
            tree = self._directory / str(number)
            tree.mkdir()
            (tree / "file").write_text(f"tree {number}\n")
            troupe = Client(tree, self._clients[number // 3 % len(self._clients)].env)
            outcome = troupe("submit", self._test.write(self._workflow(number)), code=None)
            if outcome.code == 0:
                self._acknowledged[number] = outcome.out.strip()
            else:
                self._refusals.append(outcome.err)
            self._ended.wait(self._pause_seconds)

    def _workflow(self, number):
        tree = [checkout(), "cat file"] if number % 3 == 0 else []
        return workflow({
            "short": job(f"checkpoint {self._name} {number} short; seq {number} {number + 9}", *tree),
            "long": job(f"checkpoint {self._name} {number} long; seq 3000; sleep 0.3; seq 3001 6000",
                        f"printf 'end of {number}'", needs="short"),
        }, name=f"{self._name} {number}")

    @staticmethod
    def _log_of(number):
        tree = f"tree {number}\n" if number % 3 == 0 else ""
        return f"{numbers(number, number + 9)}{tree}{numbers(1, 6000)}end of {number}"

"""What can happen to a node, and when. It knows nothing of the work. Each fault leaves the node running."""

import math
import time

# How many checkpoints the work may get ahead of a fault that is due.
LEAD = 40


def crash(node, chance):
    node.kill()
    if chance.random() < 0.3:
        node.spawn()
        time.sleep(chance.uniform(0, 0.1))  # The second crash lands somewhere in the recovery from the first.
        node.kill()
    node.start()


def shut_down(node, _chance):
    if (code := node.stop()) != 0:
        raise AssertionError(f"the node exited with {code}:\n{node.log.read_text()[-3000:]}")
    node.start()


def strike(fault, node, checkpoints, total, times, chance):
    """Inflicts a fault at random moments of work that reaches `total` checkpoints, and always before its end.

    The work must have been started under `checkpoints.admit(0)`.
    """
    for moment in sorted(chance.sample(range(total - 2 * LEAD), times)):
        checkpoints.admit(moment + LEAD)
        checkpoints.counted(moment)
        time.sleep(chance.uniform(0, 0.01))
        fault(node, chance)
    checkpoints.admit(math.inf)

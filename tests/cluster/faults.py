"""What can happen to a node or a cluster, and when. It knows nothing of the work.

Each fault leaves every node running.
"""

import math
import time
from contextlib import contextmanager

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


# A fault of a cluster lasts for a `with` block. It gives whether work can go on meanwhile.

@contextmanager
def down(cluster, *nodes):
    for node in nodes:
        node.kill()
    yield sum(node.running for node in cluster.coordinators) > len(cluster.coordinators) / 2
    cluster.start(*nodes)


@contextmanager
def cut(cluster, ways, **keys):
    with cluster.network.losing([(source.name, target.name) for source, target in ways], **keys):
        yield True


def ways_out(cluster, node):
    return [(node, other) for other in cluster.nodes if other is not node]


def reversed_ways(ways):
    return [(target, source) for source, target in ways]


def isolated(cluster, node):
    return cut(cluster, ways_out(cluster, node) + reversed_ways(ways_out(cluster, node)))


def kill_the_leader(cluster, _chance):
    return down(cluster, cluster.leader())


def kill_a_follower(cluster, chance):
    return down(cluster, chance.choice(cluster.roles()[1:]))


def kill_a_worker(cluster, chance):
    return down(cluster, chance.choice(cluster.workers))


def kill_all_coordinators(cluster, _chance):
    return down(cluster, *cluster.coordinators)


@contextmanager
def kill_the_leaders_etcd(cluster, _chance):
    cluster.leader().kill_etcd()
    yield True


@contextmanager
def kill_some_etcds(cluster, chance):
    for node in chance.sample(cluster.coordinators, chance.randint(1, len(cluster.coordinators))):
        node.kill_etcd()
    yield True


def kill_an_etcd_and_its_node(cluster, chance):
    node = chance.choice(cluster.coordinators)
    node.kill_etcd()
    time.sleep(chance.uniform(0, 0.3))  # The node dies somewhere in the restart of its member.
    return down(cluster, node)


@contextmanager
def shut_the_leader_down(cluster, _chance):
    leader = cluster.leader()
    if (code := leader.stop()) != 0:
        raise AssertionError(f"{leader.name} exited with {code}")
    yield True
    leader.start()


@contextmanager
def pause_the_leader(cluster, _chance):
    with cluster.leader().frozen():
        yield True


def isolate_the_leader(cluster, _chance):
    return isolated(cluster, cluster.leader())


def isolate_a_worker(cluster, chance):
    return isolated(cluster, chance.choice(cluster.workers))


def part_the_leader_from_one_follower(cluster, chance):
    leader, *followers = cluster.roles()
    ways = [(leader, chance.choice(followers))]
    return cut(cluster, ways + reversed_ways(ways))


def lose_the_leaders_packets_one_way(cluster, chance):
    ways = ways_out(cluster, cluster.leader())
    return cut(cluster, chance.choice([ways, reversed_ways(ways)]))


def let_the_leader_only_answer(cluster, _chance):
    return cut(cluster, ways_out(cluster, cluster.leader()), only_calls=True)


OF_A_CLUSTER = [
    kill_the_leader, kill_a_follower, kill_a_worker, kill_all_coordinators, kill_the_leaders_etcd, kill_some_etcds,
    kill_an_etcd_and_its_node, shut_the_leader_down, pause_the_leader, isolate_the_leader, isolate_a_worker,
    part_the_leader_from_one_follower, lose_the_leaders_packets_one_way, let_the_leader_only_answer]


def storm(cluster, count, chance, await_progress):
    """Inflicts every kind of fault in turn, in a random order, and yields the name of each as it begins.

    In the first round each fault lasts until the work has got on in spite of it. Later, half of them end at a random
    moment of the cluster's reaction, and the next fault then lands in its recovery.
    """
    kinds = []
    for number in range(count):
        kinds = kinds or chance.sample(OF_A_CLUSTER, len(OF_A_CLUSTER))
        fault = kinds.pop()
        brief = number >= len(OF_A_CLUSTER) and chance.random() < 0.5
        yield fault.__name__
        with fault(cluster, chance) as bearable:
            time.sleep(chance.uniform(0, 1))
            if bearable and not brief:
                await_progress()
        if not bearable:
            await_progress()

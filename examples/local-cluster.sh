#!/usr/bin/env bash
# Usage: local-cluster.sh [DIRECTORY]
#
# Runs three coordinators and two workers on this machine until Ctrl-C. Their data and logs are in DIRECTORY, by default
# ./local-cluster, and the same command brings the same cluster up again.
#
# TROUPE names the program. The coordinators listen on TROUPE_HOST, by default 127.0.0.1, at the ports 7401 to 7403.
set -euo pipefail

troupe=$(realpath "${TROUPE:-$(dirname "${BASH_SOURCE[0]}")/../build/troupe}")
host=${TROUPE_HOST:-127.0.0.1}
directory=$(realpath -m "${1:-local-cluster}")
export TROUPE_PROFILE=$directory/c1/admin.profile
declare -A pids

[[ -x $troupe ]] || { echo "There is no $troupe; run ./dev build, or set TROUPE." >&2; exit 2; }
mkdir -p "$directory"

# One at a time and the workers first, so that each still has a cluster to take leave of.
take_down() {
  trap '' INT TERM
  local name
  for name in w2 w1 c3 c2 c1; do
    [[ -v pids[$name] ]] || continue
    kill "${pids[$name]}" 2>/dev/null || true
    wait "${pids[$name]}" || true
  done
  echo "The nodes have stopped. Their data stays in $directory."
}
trap take_down EXIT
trap 'exit 0' INT TERM

# Usage: start NAME ROLE [OPTION...]
start() {
  local name=$1 role=$2 token=
  shift 2
  if [[ $role != founder && ! -e $directory/$name/credential ]]; then
    token=$("$troupe" token create --role "$role")
    set -- "$@" --join -
  fi
  : >"$directory/$name.log"
  # In a session of its own, a node does not get the terminal's Ctrl-C.
  setsid "$troupe" node --data-dir "$directory/$name" --name "$name" --label "$name" "$@" \
    <<<"$token" >>"$directory/$name.log" 2>&1 &
  pids[$name]=$!
}

await() {
  local name
  for name in "$@"; do
    until grep -q 'is ready' "$directory/$name.log"; do
      kill -0 "${pids[$name]}" 2>/dev/null || { cat "$directory/$name.log" >&2; exit 1; }
      sleep 0.1
    done
  done
}

start c1 founder --listen "$host:7401" --slots 0
[[ -e $directory/c2/credential ]] || await c1
start c2 coordinator --listen "$host:7402" --slots 0
start c3 coordinator --listen "$host:7403" --slots 0
start w1 worker --slots 2
start w2 worker --slots 2
await c1 c2 c3 w1 w2

echo "Waiting for three voters. If this lasts, see the logs in $directory." >&2
until "$troupe" cluster status --json 2>/dev/null | grep -q '"tolerated_failures":1'; do sleep 0.2; done

cat <<EOF
The cluster is up. In another terminal:

  export TROUPE_PROFILE=${TROUPE_PROFILE@Q}
  ${troupe@Q} cluster status
  ${troupe@Q} submit --wait examples/hello.yml

It survives kill -9 of any one of these processes:

$(for name in c1 c2 c3 w1 w2; do echo "  $name ${pids[$name]}"; done)

Ctrl-C takes it down.
EOF
wait

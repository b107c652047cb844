#!/usr/bin/env bash
# Runs Apache Kafka in KRaft mode on loopback, tuned for tests. Needs Java 17 and, once, Maven.
set -euo pipefail

usage() {
  cat <<'USAGE'
Usage: kafka.sh COMMAND [NODE] [OPTIONS]

Commands (for every node, unless NODE is 1, 2 or 3):
  start [NODE]   start, wait until ready and print the bootstrap address
  stop [NODE]    shut down gracefully, keeping the data
  kill [NODE]    end with SIGKILL, keeping the data
  address        print the bootstrap address
  destroy        kill every node and delete the cluster's files
  fetch          only download the jars

Options:
  --dir DIR        the cluster's files (default: in the user's cache directory)
  --owner PID      with start: kill the started nodes when this process ends

Options for a new cluster; an existing one keeps what it was created with:
  --brokers 1|3    number of nodes (default 1)
  --port PORT      brokers listen from PORT up, controllers from PORT+3 up (default 9092)
  --set KEY=VALUE  add or replace a broker property; may be repeated.
                   {node}, {port} and {controller_port} stand for each node's own.
USAGE
}

die() {
  echo "kafka.sh: $*" >&2
  exit 1
}

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/headwater
jars=$cache/kafka-jars-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
jvm=(-Xms384m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS
  -Dorg.slf4j.simpleLogger.defaultLogLevel=warn
  -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info
  -Dorg.slf4j.simpleLogger.log.kafka.coordinator=info
  -Dorg.slf4j.simpleLogger.log.org.apache.kafka.coordinator.group=info
  -cp "$jars/*")

fetch_jars() {
  [[ -d $jars ]] && return
  command -v mvn >/dev/null || die "mvn is needed to download Kafka's jars, and is not on PATH"
  mkdir -p "$cache"
  local staging
  staging=$(mktemp -d "$cache/download.XXXXXX")
  if ! mvn -q -B -f "$here/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
    -DoutputDirectory="$staging/${jars##*/}" >&2; then
    rm -rf "$staging"
    die "Maven could not download Kafka's jars"
  fi
  # The rename is atomic, so a concurrent run sees all of the jars or none.
  mv "$staging/${jars##*/}" "$cache/" 2>/dev/null || [[ -d $jars ]]
  rm -rf "$staging"
}

broker_port() { echo $((port + $1 - 1)); }
controller_port() { echo $((port + $1 + 2)); }

address() {
  local n list=
  for n in $(seq "$brokers"); do list+=,127.0.0.1:$(broker_port "$n"); done
  echo "${list#,}"
}

properties() {
  local n voters='' isr=$((brokers / 2 + 1))
  for n in $(seq "$brokers"); do voters+=,$n@127.0.0.1:$(controller_port "$n"); done
  cat <<PROPERTIES
process.roles=broker,controller
node.id={node}
controller.quorum.voters=${voters#,}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port}
log.dirs=$dir/node-{node}/data
auto.create.topics.enable=false
default.replication.factor=$brokers
min.insync.replicas=$isr
offsets.topic.num.partitions=3
offsets.topic.replication.factor=$brokers
transaction.state.log.num.partitions=3
transaction.state.log.replication.factor=$brokers
transaction.state.log.min.isr=$isr
share.coordinator.state.topic.replication.factor=$brokers
share.coordinator.state.topic.min.isr=$isr
share.coordinator.state.topic.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
group.consumer.heartbeat.interval.ms=500
group.consumer.min.heartbeat.interval.ms=500
group.consumer.session.timeout.ms=6000
group.consumer.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.cleaner.dedupe.buffer.size=8388608
log.index.size.max.bytes=1048576
num.network.threads=2
num.io.threads=4
PROPERTIES
  printf '%s\n' ${extra[@]+"${extra[@]}"}
}

create_cluster() {
  local n id
  id=$(printf 'headwater-%06d' "$port" | base64 | tr -d =)
  for n in $(seq "$brokers"); do
    mkdir -p "$dir/node-$n"
    properties | sed "s/{node}/$n/g; s/{port}/$(broker_port "$n")/g; s/{controller_port}/$(controller_port "$n")/g" \
      >"$dir/node-$n/server.properties"
    java "${jvm[@]}" kafka.tools.StorageTool format --ignore-formatted --cluster-id "$id" \
      --config "$dir/node-$n/server.properties" >"$dir/node-$n/server.log" 2>&1 ||
      fail_node "$n" "could not be formatted"
  done
  echo "$brokers $port" >"$dir/cluster"
}

# Prints the node's recorded pid, unless that process has ended or the pid now belongs to another.
pid_of() {
  local pid
  pid=$(cat "$dir/node-$1/pid" 2>/dev/null) || return 1
  [[ $(ps -ww -o args= -p "$pid") == *"$dir/node-$1/server.properties"* ]] && echo "$pid"
}

alive() {
  local state
  state=$(ps -o stat= -p "$1") && [[ $state != *Z* ]]
}

fail_node() {
  tail -n 30 "$dir/node-$1/server.log" >&2
  die "node $1 $2; its log is $dir/node-$1/server.log"
}

launch_node() {
  local home=$dir/node-$1 pid
  pid_of "$1" >/dev/null && return
  [[ -f $home/server.log ]] && cat "$home/server.log" >>"$home/earlier.log"
  : >"$home/server.log"
  nohup java "${jvm[@]}" kafka.Kafka "$home/server.properties" >>"$home/server.log" 2>&1 </dev/null &
  pid=$!
  echo "$pid" >"$home/pid"
  launched+=("$1")
  [[ -z $owner ]] && return
  (
    trap - EXIT
    while alive "$owner" && alive "$pid"; do sleep 1; done
    if alive "$pid"; then kill -KILL "$pid"; fi
  ) >/dev/null 2>&1 </dev/null &
}

await_node() {
  local deadline=$((SECONDS + 120))
  until grep -q 'Kafka Server started' "$dir/node-$1/server.log"; do
    alive "$(cat "$dir/node-$1/pid")" || fail_node "$1" "exited while starting"
    ((SECONDS < deadline)) || fail_node "$1" "was not ready after two minutes"
    sleep 0.2
  done
}

# A graceful shutdown needs a controller quorum, which the last nodes have lost: hence the deadline.
end_nodes() {
  local signal=$1 n pid pids=() deadline=$((SECONDS + 30))
  shift
  for n in "$@"; do
    if pid=$(pid_of "$n"); then
      kill "-$signal" "$pid" 2>/dev/null || true
      pids+=("$pid")
    fi
  done
  for pid in ${pids[@]+"${pids[@]}"}; do
    while alive "$pid"; do
      ((SECONDS < deadline)) || kill -KILL "$pid" 2>/dev/null || true
      sleep 0.1
    done
  done
}

start() {
  command -v java >/dev/null || die "java (17 or later) is not on PATH"
  fetch_jars
  [[ -f $dir/cluster ]] || create_cluster
  local n
  launched=()
  trap 'end_nodes KILL ${launched[@]+"${launched[@]}"}' EXIT
  for n in $nodes; do launch_node "$n"; done
  for n in $nodes; do await_node "$n"; done
  trap - EXIT
  address
}

command='' node='' dir=$cache/kafka brokers=1 port=9092 owner='' extra=() shaped=''
while (($#)); do
  case $1 in
  -h | --help) usage && exit ;;
  --dir | --owner | --brokers | --port | --set)
    [[ -n ${2-} ]] || die "$1 needs a value"
    case $1 in
    --dir) dir=$2 ;;
    --owner) owner=$2 ;;
    --brokers) brokers=$2 shaped=yes ;;
    --port) port=$2 shaped=yes ;;
    --set)
      [[ $2 == ?*=* ]] || die "--set needs KEY=VALUE, not '$2'"
      extra+=("$2") shaped=yes
      ;;
    esac
    shift
    ;;
  -*) die "unknown option $1; try --help" ;;
  *)
    [[ -z $node ]] || die "unexpected argument '$1'; try --help"
    if [[ -z $command ]]; then command=$1; else node=$1; fi
    ;;
  esac
  shift
done

case $command in
start | stop | kill) ;;
address | destroy | fetch) [[ -z $node ]] || die "$command takes no node" ;;
'') usage >&2 && exit 2 ;;
*) die "unknown command '$command'; try --help" ;;
esac
[[ $brokers == [13] ]] || die "--brokers must be 1 or 3, not '$brokers'"
[[ $port =~ ^[1-9][0-9]{0,4}$ && $port -le 65530 ]] || die "--port must be from 1 to 65530, not '$port'"
[[ -z $owner ]] || alive "$owner" || die "--owner: there is no process '$owner'"
if [[ $command == fetch ]]; then
  fetch_jars
  exit
fi

[[ $command == start ]] && mkdir -p "$dir"
[[ $command == start || -f $dir/cluster ]] || die "there is no cluster in $dir"
dir=$(cd "$dir" && pwd -P)
if [[ -f $dir/cluster ]]; then
  [[ -z $shaped ]] || echo "kafka.sh: the cluster in $dir keeps its settings; destroy it to change them" >&2
  read -r brokers port <"$dir/cluster"
fi
[[ -z $node || ($node == [123] && $node -le $brokers) ]] || die "there is no node '$node' in a cluster of $brokers"
nodes=${node:-$(seq "$brokers")}

# shellcheck disable=SC2086 # $nodes is a list of numbers
case $command in
start) start ;;
stop) end_nodes TERM $nodes ;;
kill) end_nodes KILL $nodes ;;
address) address ;;
destroy)
  end_nodes KILL $nodes
  rm -rf "$dir"/node-[123] "$dir/cluster"
  rmdir "$dir" 2>/dev/null || true
  ;;
esac

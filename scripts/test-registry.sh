#!/usr/bin/env bash
# Runs the registry client's tests against Apicurio Registry, through its Confluent API.
# It needs Java 17, Maven and curl. Arguments go to `go test`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

version=2.3.1.Final
port=${REGISTRY_PORT:-18081}
home=${XDG_CACHE_HOME:-$HOME/.cache}/headwater/apicurio-$version
jar=$home/apicurio-registry-app-$version-runner.jar
url=http://127.0.0.1:$port/apis/ccompat/v6

if [[ ! -f $jar ]]; then
  mkdir -p "$home"
  (cd "$home" && mvn -q -B org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
    -Dartifact=io.apicurio:apicurio-registry-app:$version:tar.gz:all -DoutputDirectory=. && tar xzf ./*.tar.gz && rm ./*.tar.gz)
fi

java -Xmx512m -XX:TieredStopAtLevel=1 -Dquarkus.http.host=127.0.0.1 -Dquarkus.http.port="$port" -jar "$jar" >"$home/log" 2>&1 &
server=$!
trap 'kill $server 2>/dev/null; wait $server || true' EXIT

until grep -q 'Listening on' "$home/log" && curl -fs -o /dev/null "$url/subjects"; do
  if ((SECONDS > 600)) || ! kill -0 $server 2>/dev/null; then
    echo "the registry did not start; see $home/log" >&2
    exit 1
  fi
  sleep 1
done
go test -count=1 ./internal/format/registry -run RealRegistry -registry "$url" "$@"

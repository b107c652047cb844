package rig

import (
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/prometheus/procfs"
)

// headline names the libraries whose versions are worth reporting, by contender.
var headline = map[Contender][]string{
	Headwater:      {"confluent-kafka-go"},
	HeadwaterFranz: {"franz-go"},
	Spring:         {"spring-boot", "spring-kafka", "avro", "protobuf-java"},
	Streams:        {"kafka-streams", "rocksdbjni"},
	Watermill:      {"watermill", "watermill-kafka", "sarama"},
	Confluent:      {"confluent-kafka-go"},
	Franz:          {"franz-go"},

	HeadwaterSQL: {"confluent-kafka-go", "pgx"},
	SpringSQL:    {"spring-boot", "spring-kafka"},
}

var (
	jarName      = regexp.MustCompile(`^(.+?)-(\d.*)\.jar$`)
	majorVersion = regexp.MustCompile(`/v\d+$`)
	kafkaVersion = regexp.MustCompile(`<kafka.version>(.+)</`)
)

func modulesOf(program string) (map[string]string, error) {
	info, err := buildinfo.ReadFile(program)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, module := range info.Deps {
		versions[filepath.Base(majorVersion.ReplaceAllString(module.Path, ""))] = strings.TrimPrefix(module.Version, "v")
	}
	return versions, nil
}

func jarsIn(dir string) (map[string]string, error) {
	files, err := os.ReadDir(dir)
	versions := map[string]string{}
	for _, file := range files {
		if match := jarName.FindStringSubmatch(file.Name()); match != nil {
			versions[match[1]] = match[2]
		}
	}
	return versions, err
}

// Versions returns those of the broker, the runtimes and the contenders' main libraries.
func Versions(ctx context.Context, root string, programs map[Contender]Program) (map[string]string, error) {
	pom, err := os.ReadFile(filepath.Join(root, "..", "scripts", "kafka", "pom.xml"))
	if err != nil {
		return nil, err
	}
	java, err := run(ctx, root, "javac", "--version")
	if err != nil {
		return nil, err
	}
	versions := map[string]string{"Go": strings.TrimPrefix(runtime.Version(), "go"), "Java": strings.TrimPrefix(java, "javac ")}
	if match := kafkaVersion.FindSubmatch(pom); match != nil {
		versions["Apache Kafka"] = string(match[1])
	}
	for contender, program := range programs {
		for _, library := range headline[contender] {
			versions[library] = program.Libraries[library]
		}
	}
	return versions, nil
}

// Revision names the checkout's commit, if it has one.
func Revision(ctx context.Context, root string) string {
	revision, _ := run(ctx, root, "git", "rev-parse", "--short", "HEAD")
	return revision
}

// Hardware describes this machine.
func Hardware() (string, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return "", err
	}
	cpus, err := proc.CPUInfo()
	if err != nil {
		return "", err
	}
	memory, err := proc.Meminfo()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%d cores of %s, %.0f GiB, %s/%s", runtime.NumCPU(), cpus[0].ModelName,
		float64(*memory.MemTotalBytes)/(1<<30), runtime.GOOS, runtime.GOARCH), nil
}

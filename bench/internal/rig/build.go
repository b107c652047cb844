package rig

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Contender names a directory under contenders.
type Contender string

// The contenders.
const (
	Headwater Contender = "headwater"
	// HeadwaterFranz is the same directory as Headwater, built without cgo.
	HeadwaterFranz Contender = "headwater-franz"
	Spring         Contender = "spring"
	Streams        Contender = "streams"
	Watermill      Contender = "watermill"
	Confluent      Contender = "confluent"
	Franz          Contender = "franz"

	HeadwaterSQL Contender = "headwater-sql"
	SpringSQL    Contender = "spring-sql"
)

// Contenders lists them all.
var Contenders = []Contender{Headwater, HeadwaterFranz, Spring, Streams, Watermill, Confluent, Franz, HeadwaterSQL, SpringSQL}

// Ours reports whether it is a service on Headwater.
func (c Contender) Ours() bool { return c == Headwater || c == HeadwaterFranz || c == HeadwaterSQL }

// jvmFlags choose the throughput collector, and a heap that is ample for the job.
// The default, a quarter of the machine, would only inflate the peer's memory.
var jvmFlags = map[Contender][]string{
	Spring:    {"-XX:+UseParallelGC", "-Xmx256m"},
	SpringSQL: {"-XX:+UseParallelGC", "-Xmx256m"},
	Streams:   {"-XX:+UseParallelGC", "-Xms1g", "-Xmx1g"},
}

// Program is a built contender.
type Program struct {
	Command []string
	// Libraries maps each module or jar that it links to its version.
	Libraries map[string]string
}

// Build compiles a contender of the module in root into out. Jars are kept
// in root, so that only the first build needs Maven.
func Build(ctx context.Context, root, out string, c Contender) (Program, error) {
	source, target := filepath.Join(root, "contenders", string(c)), filepath.Join(out, string(c))
	if _, jvm := jvmFlags[c]; jvm {
		return buildJava(ctx, root, source, target, c)
	}
	build := []string{"go", "build", "-buildvcs=false", "-o", target, "."}
	if c == HeadwaterFranz {
		source, build = filepath.Join(root, "contenders", string(Headwater)), append([]string{"env", "CGO_ENABLED=0"}, build...)
	}
	if _, err := run(ctx, source, build[0], build[1:]...); err != nil {
		return Program{}, err
	}
	libraries, err := modulesOf(target)
	return Program{Command: []string{target}, Libraries: libraries}, err
}

func buildJava(ctx context.Context, root, source, classes string, c Contender) (Program, error) {
	jars, err := fetchJars(ctx, filepath.Join(source, "pom.xml"), filepath.Join(root, ".build"))
	if err != nil {
		return Program{}, err
	}
	// Copying first puts the resources on the class path.
	if err := os.CopyFS(classes, os.DirFS(filepath.Join(source, "src"))); err != nil {
		return Program{}, err
	}
	files, err := filepath.Glob(filepath.Join(classes, "*.java"))
	if err != nil {
		return Program{}, err
	}
	path := classes + string(os.PathListSeparator) + filepath.Join(jars, "*")
	args := []string{"-J-XX:TieredStopAtLevel=1", "-proc:none", "-parameters", "-cp", path, "-d", classes}
	args = append(args, filepath.Join(root, "contenders", "meter", "Meter.java"))
	if _, err := run(ctx, source, "javac", append(args, files...)...); err != nil {
		return Program{}, err
	}
	// A compiler thread that ended would take its CPU time out of the meter's sight.
	command := append([]string{"java", "-XX:-UseDynamicNumberOfCompilerThreads"}, jvmFlags[c]...)
	command = append(command, "-cp", path, "bench.Main")
	libraries, err := jarsIn(jars)
	return Program{Command: command, Libraries: libraries}, err
}

func fetchJars(ctx context.Context, pom, cache string) (string, error) {
	text, err := os.ReadFile(pom)
	if err != nil {
		return "", err
	}
	jars := filepath.Join(cache, fmt.Sprintf("jars-%08x", crc32.ChecksumIEEE(text)))
	if _, err := os.Stat(jars); err == nil {
		return jars, nil
	}
	partial := fmt.Sprint(jars, ".", os.Getpid())
	defer func() { _ = os.RemoveAll(partial) }()
	const copyJars = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
	if _, err := run(ctx, filepath.Dir(pom), "mvn", "-q", "-B", copyJars, "-DoutputDirectory="+partial); err != nil {
		return "", err
	}
	return jars, os.Rename(partial, jars)
}

// run returns what a command prints.
func run(ctx context.Context, dir, name string, args ...string) (string, error) {
	var out, problems bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &problems
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s in %s: %w\n%s%s", name, dir, err, &out, &problems)
	}
	return strings.TrimSpace(out.String()), nil
}

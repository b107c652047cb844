package spring

import (
	"bufio"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
)

// jvm runs the Spring applications of all tests. It starts while Kafka does.
var jvm struct {
	ready chan struct{}
	err   error
	url   string
	cmd   *exec.Cmd
	stdin io.Closer
}

const jvmLog = "app/target/spring.log"

func TestMain(m *testing.M) {
	if harness.Apache() {
		jvm.ready = make(chan struct{})
		go func() {
			defer close(jvm.ready)
			jvm.err = startJVM()
		}()
		defer stopJVM()
	}
	harness.Main(m)
}

func startJVM() error {
	classpath, err := build()
	if err != nil {
		return err
	}
	log, err := os.Create(jvmLog)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	jvm.cmd = exec.Command("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8",
		"-Djava.net.preferIPv4Stack=true", "-cp", classpath, "interop.Main")
	jvm.cmd.Stderr = log
	if jvm.stdin, err = jvm.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := jvm.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := jvm.cmd.Start(); err != nil {
		return err
	}
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the JVM printed no port; see %s: %w", jvmLog, err)
	}
	jvm.url = "http://127.0.0.1:" + strings.TrimSpace(port)
	return nil
}

func stopJVM() {
	if <-jvm.ready; jvm.stdin != nil {
		_ = jvm.stdin.Close()
		_ = jvm.cmd.Wait()
	}
}

// build asks Maven for the jars once for each version of the pom, and compiles.
func build() (classpath string, err error) {
	pom, err := os.ReadFile("app/pom.xml")
	if err != nil {
		return "", err
	}
	jars := fmt.Sprintf("target/jars-%08x", crc32.ChecksumIEEE(pom))
	if _, err := os.Stat("app/" + jars); err != nil {
		const copyJars = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
		if err := run("mvn", "-q", "-B", "-f", "app/pom.xml", copyJars, "-DoutputDirectory="+jars+".partial"); err != nil {
			return "", err
		}
		if err := os.Rename("app/"+jars+".partial", "app/"+jars); err != nil {
			return "", err
		}
	}
	const classes = "app/target/classes"
	classpath = classes + string(os.PathListSeparator) + "app/" + jars + "/*"
	sources, _ := filepath.Glob("app/src/interop/*.java")
	return classpath, run("javac", append([]string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
		"-encoding", "UTF-8", "-parameters", "-proc:none", "-cp", classpath, "-d", classes}, sources...)...)
}

func run(name string, args ...string) error {
	if out, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, out)
	}
	return nil
}

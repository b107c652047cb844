package deploy

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestTheComposeFileIsValidAndKeepsToTheLaptop(t *testing.T) {
	var project struct {
		Services map[string]struct {
			Build           struct{ Context, Dockerfile string }
			Environment     map[string]string
			StopGracePeriod string `json:"stop_grace_period"`
			Ports           []struct {
				HostIP string `json:"host_ip"`
			}
		}
	}
	must(t, json.Unmarshal([]byte(run(t, "docker-compose", "--file=deployments/compose.yaml", "--profile=database", "config", "--format=json")), &project))

	advertised := project.Services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"]
	for _, name := range []string{"kongo", "simulator", "book"} {
		service := project.Services[name]
		_, err := os.Stat(filepath.Join(service.Build.Context, service.Build.Dockerfile))
		must(t, err)
		if brokers := service.Environment["KAFKA_BROKERS"]; !strings.Contains(advertised, "://"+brokers+",") {
			t.Errorf("%s connects to %q, which is not among %s", name, brokers, advertised)
		}
		if grace, _ := time.ParseDuration(service.StopGracePeriod); grace <= 25*time.Second {
			t.Errorf("%s is killed after %s, within the default SHUTDOWN_TIMEOUT", name, grace)
		}
	}
	server := project.Services["postgres"].Environment
	if url := project.Services["book"].Environment["DATABASE_URL"]; !strings.HasPrefix(url, "postgres://"+server["POSTGRES_USER"]+":"+server["POSTGRES_PASSWORD"]+"@postgres:") {
		t.Errorf("book connects to %s, which is not the server of %v", url, server)
	}
	for name, service := range project.Services {
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
	}
}

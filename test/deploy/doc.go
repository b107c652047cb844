// Package deploy tests what runs a service in production: the Dockerfile, the
// chart, the manifests, the Compose file, the dashboard and the alerts.
//
// scripts/test-deploy.sh installs the programs that it needs and runs it. It is
// a module of its own, so that no service depends on the Kubernetes libraries.
package deploy

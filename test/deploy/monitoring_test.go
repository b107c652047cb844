package deploy

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headwater/headwater/internal/testkit/harness"
)

const monitored = "monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}}"

type serviceMonitor = custom[struct {
	Selector  metav1.LabelSelector
	Endpoints []struct{ Port, Path, Interval string }
}]

type dashboard struct {
	Templating struct {
		List []struct{ Type, Query string }
	}
	Panels []struct {
		Title   string
		Targets []struct{ Expr, LegendFormat string }
	}
}

func TestTheServiceMonitorFindsTheMetrics(t *testing.T) {
	m := render(t, monitored)
	monitor, service := object[serviceMonitor](t, m, "ServiceMonitor/kongo").Spec, object[corev1.Service](t, m, "Service/kongo")
	if !selects(monitor.Selector.MatchLabels, service.Labels) {
		t.Errorf("%v does not select %v", monitor.Selector.MatchLabels, service.Labels)
	}
	requireYAML(t, monitor.Endpoints, "[{path: /metrics, interval: 15s, port: "+service.Spec.Ports[0].Name+"}]")
}

func TestAServiceThatScalesToZeroMayBeAbsent(t *testing.T) {
	rules := render(t, `
autoscaling: {mode: keda, minReplicas: 0, keda: {group: g, topics: [t]}}
monitoring: {alerts: {enabled: true, selector: 'app="billing"', lag: 5000000}}`)["PrometheusRule/kongo"]
	if strings.Contains(rules, "absent(") || !strings.Contains(rules, `headwater_lag{app="billing"}) > 5000000`) {
		t.Errorf("the rules are\n%s", rules)
	}
}

func TestAServiceScaledByHandMayNotBeAbsent(t *testing.T) {
	if rules := render(t, "replicas: null\n"+monitored)["PrometheusRule/kongo"]; !strings.Contains(rules, "absent(") {
		t.Errorf("the rules are\n%s", rules)
	}
}

func TestEveryQueryWorksOnRealReplicas(t *testing.T) {
	m := render(t, monitored)
	var board dashboard
	must(t, json.Unmarshal([]byte(object[corev1.ConfigMap](t, m, "ConfigMap/kongo-dashboard").Data["headwater.json"]), &board))
	rules := object[custom[json.RawMessage]](t, m, "PrometheusRule/kongo").Spec

	k := harness.NewKafka(t)
	first, second := k.StartReplica(entrypoint(t), nil, "check"), k.StartReplica(entrypoint(t), nil, "check")
	load := startLoad(t, k)
	p := startPrometheus(t, string(rules), first.WaitReady(), second.WaitReady())
	load.waitWorking(2)

	t.Run("dashboard", func(t *testing.T) { requireDashboard(t, p, board) })
	t.Run("alerts", func(t *testing.T) { requireRules(t, p) })

	if alerts, err := p.vector(t.Context(), `ALERTS{alertstate="firing"}`); err != nil || len(alerts) > 0 {
		t.Errorf("a healthy service fires %v (%v)", alerts, err)
	}
	k.Produce(eventsTopic, harness.Record("truck-1", "not JSON", typeHeader, "sensor"))
	p.await(t, `ALERTS{alertname="HeadwaterDeadLetters", alertstate="firing", cause="Undecodable"}`)

	const notConsuming = `ALERTS{alertname="HeadwaterNotConsuming", job="kongo"}`
	p.await(t, "absent("+notConsuming+")")
	first.Stop()
	second.Stop()
	p.await(t, notConsuming)
}

func requireDashboard(t *testing.T, p prometheus, board dashboard) {
	grafana := strings.NewReplacer("$namespace", "shop", "$job", "kongo", "$listener", ".*", "$__rate_interval", "1m", "$__range", "1h")
	for _, variable := range board.Templating.List {
		if variable.Type == "query" {
			call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			requireLabel(t, p.await(t, grafana.Replace(call[1])), call[2], variable.Query)
		}
	}
	queries := 0
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			// The comparison drops NaN, which a panel shows as no data.
			result := p.await(t, "("+grafana.Replace(target.Expr)+") >= 0")
			for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				requireLabel(t, result, label[1], panel.Title)
			}
			queries++
		}
	}
	if queries == 0 {
		t.Error("the dashboard has no queries")
	}
	t.Logf("%d queries", queries)
}

// requireRules looks into each rule, because a misspelt one is as quiet as a healthy service.
func requireRules(t *testing.T, p prometheus) {
	loaded, err := p.Rules(t.Context(), nil)
	must(t, err)
	rules := loaded.Groups[0].Rules
	for _, r := range rules {
		rule := r.(promv1.AlertingRule)
		if _, err := p.vector(t.Context(), rule.Query); err != nil || rule.Health == promv1.RuleHealthBad {
			t.Errorf("%s: %v %s", rule.Name, err, rule.LastError)
		}
		selectors := regexp.MustCompile(`\w+{[^}]*}`).FindAllString(rule.Query, -1)
		if len(selectors) == 0 {
			t.Errorf("%s does not keep to this service's series", rule.Name)
		}
		for _, selector := range selectors {
			// Only a parked key gives it a series, so the engine's test of parking checks this name.
			if strings.HasPrefix(selector, "headwater_parked_retention_margin{") {
				continue
			}
			series := p.await(t, selector)
			for _, grouping := range regexp.MustCompile(`by ?\(([^)]+)\)`).FindAllStringSubmatch(rule.Query, -1) {
				for label := range strings.SplitSeq(grouping[1], ", ") {
					requireLabel(t, series, label, rule.Name)
				}
			}
		}
	}
	t.Logf("%d rules", len(rules))
}

func requireLabel(t *testing.T, series model.Vector, label, user string) {
	t.Helper()
	if series[0].Metric[model.LabelName(label)] == "" {
		t.Errorf("%s needs the label %s, which %s lacks", user, label, series[0].Metric)
	}
}

package workload

import (
	"context"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo/reference"
)

// handOver has a second replica join the first under traffic, and leave again.
func handOver(_ context.Context, b *Bench) (sizes, []entry, error) {
	backlog := b.size(20_000, 1000)
	return sizes{"records/s": trafficRate, "earlier records": backlog}, []entry{
		{"stateless", rig.Headwater, visit{job: meter.Orders, source: endlessOrders, backlog: backlog}.run},
		{"kongo", rig.Headwater, visit{job: meter.Kongo, source: endlessEvents, backlog: backlog}.run},
	}, nil
}

// crash kills the second replica instead.
func crash(_ context.Context, b *Bench) (sizes, []entry, error) {
	v := visit{job: meter.Kongo, source: endlessEvents, backlog: b.size(20_000, 1000), kill: true}
	if b.Scale == 0 {
		v.settings = []string{"KAFKA_SESSION_TIMEOUT=3s", "KAFKA_TRANSACTION_TIMEOUT=3s"}
	}
	return sizes{"records/s": trafficRate, "earlier records": v.backlog}, []entry{{"kongo", rig.Headwater, v.run}}, nil
}

// visit is a second replica's coming and going.
type visit struct {
	job      meter.Job
	source   endless
	backlog  int
	kill     bool
	settings []string
}

// settling follows each change, so that the pause that it causes is over before the next.
const settling = time.Second

func (v visit) run(ctx context.Context, t *trial) (result.Figures, error) {
	topic, err := t.newTopic(ctx)
	if err != nil {
		return nil, err
	}
	plan := meter.Plan{Job: v.job, Topic: topic, Journal: true}
	host, err := t.start(plan, v.settings...)
	if err != nil {
		return nil, err
	}
	settle := func(ctx context.Context, members int) error {
		if err := t.awaitMembers(ctx, host, topic, members); err != nil {
			return err
		}
		return rig.Sleep(ctx, settling)
	}
	var guest *rig.Process
	var joined, left time.Time
	sent, err := underTraffic(ctx, t.Broker, v.source(topic), v.backlog, func(ctx context.Context) (err error) {
		if err := host.Until(ctx, "the backlog", func() bool { return len(host.Journal()) > v.backlog+trafficRate/2 }); err != nil {
			return err
		}
		if err := rig.Sleep(ctx, settling/2); err != nil {
			return err
		}
		joined = time.Now()
		if guest, err = t.start(plan, v.settings...); err != nil {
			return err
		}
		if err := guest.Until(ctx, "a first record", func() bool { return len(guest.Journal()) > 0 }); err != nil {
			return err
		}
		if err := settle(ctx, 2); err != nil {
			return err
		}
		if left = time.Now(); v.kill {
			guest.Kill()
		} else if err := guest.Stop(ctx); err != nil {
			return err
		}
		return settle(ctx, 1)
	})
	if err != nil {
		return nil, err
	}
	if err := v.checkOutput(ctx, t, host, topic, sent); err != nil {
		return nil, err
	}
	if err := host.Stop(ctx); err != nil {
		return nil, err
	}
	h, figures := newHistory(host.Journal(), guest.Journal()), result.Figures{}
	if v.kill {
		figures[result.KillMoved], figures[result.KillStayed] = h.pauses(sent, period{left, time.Now()})
		return figures, nil
	}
	figures[result.JoinMoved], figures[result.JoinStayed] = h.pauses(sent, period{joined, left})
	figures[result.LeaveMoved], figures[result.LeaveStayed] = h.pauses(sent, period{left, time.Now()})
	return figures, h.checkOnceInOrder(sent)
}

// checkOutput waits until all is committed, and checks the violations if the job has any.
func (v visit) checkOutput(ctx context.Context, t *trial, p *rig.Process, topic string, sent []sending) error {
	if err := t.awaitCommits(ctx, p, topic); err != nil || v.job != meter.Kongo {
		return err
	}
	var pass reference.Pass
	for _, s := range sent {
		apply(&pass, s.record)
	}
	return t.checkViolations(ctx, p, topic, pass.Violations)
}

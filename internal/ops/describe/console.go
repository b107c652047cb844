package describe

import (
	"regexp"

	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
)

// Console says what a service's console does with dead letters.
type Console struct{ Counts, Replays bool }

func (g grants) allowConsole(c Console, l *plan.Listener) {
	if !c.Counts || l.ReadsRetries() {
		return
	}
	if l.Pattern != "" && !l.Broadcast && c.Replays {
		// The pattern's own ACL covers the topics.
		_, pattern := plan.SplitTopic(l.Pattern)
		start, _ := regexp.MustCompile(pattern).LiteralPrefix()
		g.allow(prefixed("transactionalId", g.Prefix+start), "Write")
	}
	for _, topic := range l.Topics {
		for _, exit := range l.DeadLetterTopics(topic) {
			notes := g.topic(exit + letters.NotesSuffix)
			g.allow(g.topic(exit), "Read")
			if g.allow(notes, "Read"); c.Replays {
				g.allowPreparing(notes, false)
				g.allow(notes, "Write")
				g.allow(g.topic(topic), "Write")
				g.allow(literal("transactionalId", g.topic(exit+letters.TransactionalSuffix).Name), "Write")
			}
		}
	}
}

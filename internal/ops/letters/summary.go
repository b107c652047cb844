package letters

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"
)

// Cause sums up the letters that failed alike in one group.
type Cause struct {
	Group string `json:"group"`
	Cause string `json:"cause"`
	// Message and Example are those of the latest letter.
	Message   string    `json:"message"`
	Example   ID        `json:"example"`
	Pending   int       `json:"pending"`
	Replayed  int       `json:"replayed"`
	Dismissed int       `json:"dismissed"`
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
}

// maxMessages bounds the rows of one group and cause. Further messages share one.
const maxMessages = 20

// particulars are the words with a digit, which tell records apart rather than causes.
var particulars = regexp.MustCompile(`[\w-]*\d[\w-]*`)

// Summarize groups the selected letters, with the most pending ones first.
func (t *Topic) Summarize(ctx context.Context, s Selection) ([]*Cause, error) {
	var causes []*Cause
	byKind := map[[2]string]map[string]*Cause{}
	err := t.Each(ctx, s, func(l Letter) error {
		kind, at := [2]string{l.Group, l.Failure.Cause}, l.Time()
		if byKind[kind] == nil {
			byKind[kind] = map[string]*Cause{}
		}
		byMessage, message := byKind[kind], l.Failure.Message
		shape := particulars.ReplaceAllString(message, "#")
		if byMessage[shape] == nil && len(byMessage) >= maxMessages {
			shape, message = "0", "(other messages)" // no real shape has a digit
		}
		c := byMessage[shape]
		if c == nil {
			c = &Cause{Group: l.Group, Cause: l.Failure.Cause, First: at}
			byMessage[shape], causes = c, append(causes, c)
		}
		if at.Before(c.First) {
			c.First = at
		}
		if !at.Before(c.Last) {
			c.Last, c.Message, c.Example = at, message, l.ID
		}
		switch {
		case !l.Replayed.IsZero():
			c.Replayed++
		case !l.Dismissed.IsZero():
			c.Dismissed++
		default:
			c.Pending++
		}
		return nil
	})
	slices.SortFunc(causes, func(a, b *Cause) int {
		return cmp.Or(b.Pending-a.Pending, cmp.Compare(a.Group, b.Group), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Message, b.Message))
	})
	return causes, err
}

package probe

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

// Archive is the mode of [ArchiveModule].
const Archive Mode = "archive"

type archive struct {
	texts state.Value[string]
	found listener.Output[string]
}

// ArchiveModule keeps a text for each key, on disk. It takes the types put, delete and get;
// the last emits the text, which is empty if there is none.
func ArchiveModule() fx.Option {
	return listener.For(func(texts state.Value[string], found listener.Output[string]) *archive { return &archive{texts, found} },
		listener.Group(Group), listener.Topics(In), listener.Emits[string](Out), state.Keep[string]("text"), disk.State(),
		listener.On("put", func(a *archive, ctx context.Context, text string) error { return a.texts.Set(ctx, text) }),
		listener.On("delete", func(a *archive, ctx context.Context, _ []byte) error { return a.texts.Delete(ctx) }),
		listener.On("get", func(a *archive, ctx context.Context, r listener.Record) error {
			text, _ := a.texts.Get(ctx)
			return a.found.Emit(ctx, string(r.Key), text)
		}),
	)
}

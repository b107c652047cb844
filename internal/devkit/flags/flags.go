// Package flags has what the command lines of all programs here have in common.
//
// It imports nothing else from Headwater.
package flags

import (
	"fmt"

	"github.com/alecthomas/kong"
)

// RefuseRepeats makes it a mistake to repeat a flag that holds one value. The parser would keep
// the last value, and drop the others without a word.
func RefuseRepeats() kong.Option {
	return kong.WithBeforeApply(func(ctx *kong.Context) error {
		seen := map[*kong.Flag]bool{}
		for _, step := range ctx.Path {
			flag := step.Flag
			if flag == nil || flag.IsCumulative() || flag.IsBool() && flag.Tag.Negatable == "" {
				continue
			} else if seen[flag] {
				return fmt.Errorf("--%s takes one value, and is given more than once", flag.Name)
			}
			seen[flag] = true
		}
		return nil
	})
}

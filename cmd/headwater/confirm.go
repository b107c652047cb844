package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
)

// consentFlags are those of a command that asks before it changes something.
type consentFlags struct {
	Yes    bool `short:"y" xor:"consent" help:"Do not ask first."`
	DryRun bool `xor:"consent" help:"Show what would be done, and change nothing."`
}

// agreed shows what a command would do, and reports whether to do it.
func (f consentFlags) agreed(ctx context.Context, screen *display.Screen, lines ...string) (bool, error) {
	for _, line := range lines {
		screen.Notef("%s", line)
	}
	if f.Yes || f.DryRun {
		return f.Yes, nil
	} else if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errors.New("nothing was changed; there is no terminal to ask on, so add --yes")
	}
	screen.Notef("Go on? [y/N]")
	answered := make(chan string, 1)
	// After an interrupt this ends with the process.
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		if answer == "y" || answer == "yes" {
			return true, nil
		}
	case <-ctx.Done():
	}
	return false, errors.New("nothing was changed")
}

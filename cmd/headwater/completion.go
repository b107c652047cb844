package main

import "github.com/headwater/headwater/cmd/headwater/internal/display"

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCommand) Help() string {
	return `Examples, for the shell's start-up file:

  source <(headwater completion bash)
  source <(headwater completion zsh)
  headwater completion fish | source`
}

// Run prints a script that has the shell ask the tool itself, through COMP_LINE.
func (c completionCommand) Run(screen *display.Screen) error {
	switch c.Shell {
	case "fish":
		screen.Linef("%s", `complete -c headwater -a '(env COMP_LINE=(commandline -cp) headwater)'`)
	case "zsh":
		screen.Linef("autoload -U +X bashcompinit && bashcompinit")
		fallthrough
	default:
		screen.Linef("complete -o default -C headwater headwater")
	}
	return nil
}

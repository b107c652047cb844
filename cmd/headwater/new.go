package main

import (
	"context"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/scaffold"
)

type newCommand struct {
	Name             string `arg:"" help:"The folder to write. Its last element names the service and its group."`
	Module           string `placeholder:"PATH" help:"The service's Go module path (default example.com/NAME)."`
	Framework        string `placeholder:"DIR|URL" help:"A checkout or git URL of Headwater, to copy into the service in place of a module dependency."`
	FrameworkVersion string `placeholder:"VERSION" help:"A branch or tag of --framework. Alone, the version of the module to depend on (default: that of this tool)."`
}

func (newCommand) Help() string {
	return `The service depends on Headwater as on any Go module. If that cannot be fetched, the checkout in which this tool was built is copied into the service.

Examples:

  headwater new billing
  headwater new billing --module git.example.com/shop/billing --framework file:///srv/git/headwater.git`
}

func (c newCommand) Run(ctx context.Context, screen *display.Screen) error {
	service, err := scaffold.Create(ctx, scaffold.Config{
		Dir: c.Name, Module: c.Module, Framework: c.Framework, Version: c.FrameworkVersion, ToolVersion: version(),
		Step: func(what string) { screen.Notef("%s", what) },
	})
	if err != nil {
		return err
	}
	display.Result(screen, service, func() {
		screen.Linef("Created %s. Next:", service.Name)
		screen.Linef("  cd %s", c.Name)
		screen.Linef("  go test ./...")
		screen.Linef("  headwater dev")
	})
	return nil
}

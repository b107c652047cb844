package main

import "go.uber.org/fx"

var Module fx.Option

type Order struct {
	ID    string
	Total int
}

type Invoice struct{ Due int }

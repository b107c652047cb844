package main

import "go.uber.org/fx"

var Module fx.Option

package main

import "context"

type (
	Order   struct{}
	Invoice struct{}
	Billing struct{}
)

func New() *Billing { return nil }

func (*Billing) Placed(context.Context, Order) error { return nil }

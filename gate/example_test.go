package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/chokepoint/chokepoint/gate"
)

func Example() {
	g, err := gate.New(gate.Config{Limit: 1, MaxWait: 10 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()

	permit, err := g.Acquire(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer permit.Release()

	_, err = g.Acquire(ctx) // the only permit is out
	fmt.Println(errors.Is(err, gate.ErrRefused), err)
	// Output: true gate: refused (timed-out)
}

func ExampleWithKey() {
	g, err := gate.New(gate.Config{Limit: 10, MaxPerKey: 1, MaxWait: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	for _, tenant := range []string{"acme", "acme", "globex"} {
		permit, err := g.Acquire(gate.WithKey(context.Background(), tenant))
		defer permit.Release() // harmless after a refusal
		if refusal, ok := errors.AsType[*gate.Refusal](err); ok {
			fmt.Println(tenant, refusal.Reason)
		} else {
			fmt.Println(tenant, "admitted")
		}
	}
	// Output:
	// acme admitted
	// acme key-limit
	// globex admitted
}

func ExampleStats_ExpectedWait() {
	fmt.Println(gate.Stats{Limit: 10, Waiting: 19, MeanHold: 50 * time.Millisecond}.ExpectedWait())
	// Output: 100ms
}

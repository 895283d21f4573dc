package pgxgate_test

import (
	"context"
	"errors"
	"log"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/chokepoint/chokepoint/gate"
	"github.com/chokepoint/chokepoint/gate/pgxgate"
)

func ExampleInstall() {
	ctx := context.Background()
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := pgxgate.Install(config, pgxgate.Config{
		MaxWait: 100 * time.Millisecond,
		MaxHold: 5 * time.Second,
		Report:  func(p pgxgate.Problem) { log.Print(p) },
	}); err != nil {
		log.Fatal(err)
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()

	if _, err := pool.Exec(ctx, "SELECT 1"); errors.Is(err, gate.ErrRefused) {
		log.Print("the pool is at its limit, and the statement was not sent")
	}
}

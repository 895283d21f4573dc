// Command chokepoint finds what caps the throughput of a service backed by PostgreSQL.
package main

import (
	"os"

	"github.com/chokepoint/chokepoint/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}

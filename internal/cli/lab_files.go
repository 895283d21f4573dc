package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/chokepoint/chokepoint/internal/lab/demo"
	"github.com/chokepoint/chokepoint/internal/lab/files"
	"github.com/chokepoint/chokepoint/internal/lab/files/inventory"
	"github.com/chokepoint/chokepoint/internal/lab/files/volume"
)

const maxSampleMB = 100

func newServeFiles(env *Env) *cobra.Command {
	var (
		listen    siteFlags
		config    files.Config
		cacheMB   uint32
		samplesMB []uint
	)
	cmd := &cobra.Command{
		Use:   "files",
		Short: "A file cache that looks up each download under a lock, on a new connection",
		Long: `Serve GET /files/{id}/{path} and GET /health. A download looks its file up in an
inventory and streams it from the cache; a miss is served from the archive and
queued for caching. Both faults are on unless --lock=false and --pool say otherwise.

A bucket's keys come from AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY,
AWS_SESSION_TOKEN and AWS_REGION.`,
		Example: "  chokepoint lab serve files\n  chokepoint lab serve files --lock=false --pool 20",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config.CacheBytes = int64(cacheMB) * files.Megabyte
			config.S3 = volume.Credentials{
				AccessKey:    env.getenv("AWS_ACCESS_KEY_ID"),
				SecretKey:    env.getenv("AWS_SECRET_ACCESS_KEY"),
				SessionToken: env.getenv("AWS_SESSION_TOKEN"),
				Region:       env.getenv("AWS_REGION"),
			}
			if len(samplesMB) == 0 || slices.Max(samplesMB) > maxSampleMB {
				return usagef("--sample-mb takes sizes of at most %d; for larger files, give --archive", maxSampleMB)
			}
			if err := config.Validate(); err != nil {
				return usage(err)
			}
			return demo.ServeFiles(cmd.Context(), listen.site(env), config, samplesMB)
		},
	}
	listen.register(cmd, 8080)
	flags := cmd.Flags()
	flags.BoolVar(&config.Lock, "lock", true, "the first fault: one lock around every lookup")
	flags.IntVar(&config.Pool, "pool", inventory.NoPool, "connections to the inventory; 0, the second fault, opens one for each query")
	flags.StringVar((*string)(&config.Inventory), "inventory", string(files.Postgres), "`database` of the inventory: postgres or sqlite")
	flags.StringVar(&config.Database, "db", "", "PostgreSQL `DSN`; with none, a throwaway server starts")
	flags.StringVar(&config.SQLiteFile, "sqlite", "", "SQLite `file`; with none, a temporary one")
	flags.StringVar(&config.Archive, "archive", "", "`folder` of originals, as ID/PATH; with none, samples")
	flags.UintSliceVar(&samplesMB, "sample-mb", []uint{1}, "`sizes` of the samples in MB, 27 files of each")
	flags.StringVar(&config.Cache, "cache", "", "cache `volume`: a folder, or http(s)://host/bucket; with none, a temporary folder")
	flags.Uint32Var(&cacheMB, "cache-mb", 0, "evict the least recently used files to stay under this many `MB`; 0 never evicts")
	flags.BoolVar(&config.Preload, "preload", false, "cache the whole archive before answering")
	switchesFromEnv(cmd, env, "FILES")
	return cmd
}

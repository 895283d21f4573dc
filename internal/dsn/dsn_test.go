package dsn

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"pgregory.net/rapid"
)

// TestMain gives libpq's variables values that show wherever they are used.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{"PGHOST": "env", "PGPORT": "7", "PGUSER": "env", "PGDATABASE": "env", "PGPASSFILE": os.DevNull} {
		os.Setenv(name, value)
	}
	os.Exit(m.Run())
}

// summary is user:password, each route in order, and the database.
func summary(c *pgx.ConnConfig) string {
	routes := []string{fmt.Sprintf("%s|%d", c.Host, c.Port)}
	for _, f := range c.Fallbacks {
		routes = append(routes, fmt.Sprintf("%s|%d", f.Host, f.Port))
	}
	tls := "require"
	switch {
	case c.TLSConfig == nil:
		tls = "plain"
	case len(c.Fallbacks) > 0 && c.Fallbacks[0].TLSConfig == nil:
		tls = "prefer"
	case !c.TLSConfig.InsecureSkipVerify:
		tls = "verify " + c.TLSConfig.ServerName
	}
	return fmt.Sprintf("%s:%s %s %s %s", c.User, c.Password, strings.Join(slices.Compact(routes), ","), c.Database, tls)
}

var examples = []struct{ text, means, redirected string }{
	{"", "env: env|7 env prefer", "host=127.0.0.1 port=9 sslmode=disable"},
	{"postgres://", "env: env|7 env prefer", "postgres://127.0.0.1:9?sslmode=disable"},
	{"postgres://u:p%40+@a:1,[::1]:2/d%20b?sslmode=require&options=-c%20x", "u:p@+ a|1,::1|2 d b require",
		"postgres://u:p%40+@127.0.0.1:9/d%20b?options=-c%20x&sslmode=disable"},
	{" \"postgres://u:p@a/db\"\r\n", "u:p a|7 db prefer", "postgres://u:p@127.0.0.1:9/db?sslmode=disable"},
	{"postgres://u:p?=#@a/db?pool_max_conns=5", "u:p?=# a|7 db prefer", "postgres://u:p?=#@127.0.0.1:9/db?pool_max_conns=5&sslmode=disable"},
	{"postgres://%2Frun%2Fpg:5/db", "env: /run/pg|5 db plain", "postgres://127.0.0.1:9/db?sslmode=disable"},
	{"postgresql://a/db?host=/run&user=a@b", "a@b: /run|7 db plain", "postgresql://127.0.0.1:9/db?user=a@b&sslmode=disable"},
	{"postgresql://a?user=a@b&ssl=true", "a@b: a|7 env require", "postgresql://127.0.0.1:9?user=a@b&sslmode=disable"},
	{"postgresql:///db?host=::1&port=3&sslmode=no-verify", "env: ::1|3 db require", "postgresql://127.0.0.1:9/db?sslmode=disable"},
	{"postgresql://a/db?hostaddr=127.0.0.2&sslmode=verify-full", "env: 127.0.0.2|7 db verify a", "postgresql://127.0.0.1:9/db?sslmode=disable"},
	{"postgresql://u@a/db?schema=public&sslmode=require&sslcert=ca.pem&sslaccept=accept_invalid_certs", "u: a|7 db require",
		"postgresql://u@127.0.0.1:9/db?schema=public&sslmode=disable"},
	{"postgresql+psycopg://u:p@ss@[::1]", "u:p@ss ::1|7 env prefer", "postgresql+psycopg://u:p@ss@127.0.0.1:9?sslmode=disable"},
	{"postgresql+psycopg2://u:a/50%@/db?host=a:1&host=b:2", "u:a/50% a|1,b|2 db prefer", "postgresql+psycopg2://u:a/50%@127.0.0.1:9/db?sslmode=disable"},
	{"postgresql+asyncpg://u@a/db?ssl=require&prepared_statement_cache_size=0", "u: a|7 db require",
		"postgresql+asyncpg://u@127.0.0.1:9/db?prepared_statement_cache_size=0&ssl=disable"},
	{"postgresql://u@a/db?ssl=require", "u: a|7 db require", "postgresql://u@127.0.0.1:9/db?ssl=disable"},
	{"postgresql+pg8000://u@/db?unix_sock=/run/pg/.s.PGSQL.5433", "u: /run/pg|5433 db plain", "postgresql+pg8000://u@127.0.0.1:9/db"},
	{"jdbc:postgresql://a/db?ssl=true&user=u&password=p+%2B@", "u:p +@ a|5432 db verify a", "jdbc:postgresql://127.0.0.1:9/db?user=u&password=p+%2B@&sslmode=disable"},
	{"jdbc:postgresql://a:1,[::1]/?user=u&ssl&sslfactory=org.postgresql.ssl.NonValidatingFactory", "u: a|1,::1|5432 u require",
		"jdbc:postgresql://127.0.0.1:9/?user=u&sslmode=disable"},
	{"jdbc:postgresql:db?PGPORT=3", "env: localhost|3 db prefer", "jdbc:postgresql://127.0.0.1:9/db?sslmode=disable"},
	{`host = a password='x \' host=y' channel_binding=require`, "env:x ' host=y a|7 env prefer", `host=127.0.0.1 port=9 sslmode=disable password='x \' host=y'`},
	{`host=a,b port=1,2 pool_max_conns=4 password=x;y=\ `, "env:x;y=  a|1,b|2 env prefer", `host=127.0.0.1 port=9 sslmode=disable pool_max_conns=4 password=x;y=\ `},
	{"hostaddr=127.0.0.2 database=db", "env: 127.0.0.2|7 db prefer", "host=127.0.0.1 port=9 sslmode=disable database=db"},
	{`Server=a:1, b; Port=2; User Id=u; Password="p;""x"; Database=db; SSL Mode=VerifyFull; Maximum Pool Size=5; Target Session Attributes=primary;`,
		`u:p;"x a|1,b|2 db verify a`, `Host=127.0.0.1;Port=9;SSL Mode=Disable;User Id=u;Password="p;""x";Database=db;Maximum Pool Size=5`},
	{"host=/run/pg;username=u;pwd=a b", "u:a b /run/pg|5432 u plain", "Host=127.0.0.1;Port=9;SSL Mode=Disable;username=u;pwd=a b"},
}

func TestEachFormIsReadAndRedirected(t *testing.T) {
	for _, e := range examples {
		config, err := Config(e.text)
		if err != nil {
			t.Errorf("%s: %v", e.text, err)
			continue
		}
		delete(config.RuntimeParams, "options")
		if got := summary(config); got != e.means || len(config.RuntimeParams) != 1 {
			t.Errorf("%s\n means %s, with %v\n  want %s", e.text, got, config.RuntimeParams, e.means)
		}
		if got, err := Redirect(e.text, ":9"); got != e.redirected {
			t.Errorf("%s\n became %s, %v\n   want %s", e.text, got, err, e.redirected)
		}
	}
}

func TestARedirectToTheTapKeepsTLSWhereTheDriverWillNotVerify(t *testing.T) {
	for text, want := range map[string]string{
		"host=a password=p sslmode=verify-full sslrootcert=ca channel_binding=require": "host=127.0.0.1 port=9 sslmode=require password=p channel_binding=require",
		"jdbc:postgresql://a/db?ssl=true&password=p&channelBinding=require":            "jdbc:postgresql://127.0.0.1:9/db?password=p&channelBinding=require&sslmode=require",
		"postgresql+psycopg://u:p@a/db?sslmode=require":                                "postgresql+psycopg://u:p@127.0.0.1:9/db?sslmode=require",
		"postgresql+asyncpg://u:p@a/db?ssl=verify-ca":                                  "postgresql+asyncpg://u:p@127.0.0.1:9/db?ssl=require",
		"postgres://u:p@a/db?sslmode=no-verify":                                        "postgres://u:p@127.0.0.1:9/db?sslmode=no-verify",
		"Host=a;Password=p;SSL Mode=VerifyFull;Trust Server Certificate=false":         "Host=127.0.0.1;Port=9;SSL Mode=Require;Trust Server Certificate=true;Password=p",

		"postgres://u:p@a/db?sslmode=require&channel_binding=require": "postgres://u:p@127.0.0.1:9/db?sslmode=disable",
		"host=a sslmode=require channel_binding=require":              "host=127.0.0.1 port=9 sslmode=disable",
		"host=a password=p": "host=127.0.0.1 port=9 sslmode=disable password=p",
	} {
		if got, err := RedirectToTap(text, ":9"); got != want {
			t.Errorf("%s\n became %s, %v\n   want %s", text, got, err, want)
		}
	}
}

func TestValuesAreFoundUnderEachDriversName(t *testing.T) {
	for _, c := range [][3]string{
		{"postgres://a/db?search_path=x,y", "search_path", "x,y"},
		{"postgres://a/db?schema=Shop", "search_path", `"Shop"`},
		{"jdbc:postgresql://a/db?currentSchema=x", "search_path", "x"},
		{"Host=a;Search Path=x", "search_path", "x"},
		{"postgres://a/db?sslcert=ca.pem", "sslrootcert", "ca.pem"},
		{"postgres://a/db?sslcert=me.pem&sslkey=me.key", "sslrootcert", ""},
		{"Host=a;Root Certificate=ca.pem", "sslrootcert", "ca.pem"},
	} {
		if got := Value(c[0], c[1]); got != c[2] {
			t.Errorf("the %s of %s is %q, want %q", c[1], c[0], got, c[2])
		}
	}
}

func TestWhatCannotBeReadIsRefusedWithoutItsPassword(t *testing.T) {
	for text, want := range map[string]string{
		"mysql://u:s3cret@a/db?x=y":                             "mysql://",
		"jdbc:mysql://a/db?password=s3cret":                     "jdbc:mysql://",
		"prisma+postgres://a/?api_key=s3cret":                   "prisma+postgres://",
		"u:s3cret@a/db?x=y":                                     "neither",
		"postgres:/u:s3cret@a/db?x=y":                           "neither",
		"postgres://u:s3cret/x@a/db":                            "@ after",
		"postgres://u:1/s3cret@a/db":                            "@ after",
		"postgres://u:1/?s3cret@a/db":                           "@ after",
		"postgres://u:s3cret":                                   "port",
		"postgres://u:s3cret@a:99999":                           "port",
		"postgres://u:s3cret@[::1/db":                           "host",
		"postgres://u:s3cret%zz@a/db":                           "%",
		"postgres://u:s3cret@a/db?sslmode=s3cret":               "sslmode",
		"postgres://u:s3cret@a/db?sslrootcert=/absent":          "/absent",
		"jdbc:postgresql:///db?socketFactory=x&password=s3cret": "socketFactory",
		"host=a password='s3cret":                               "neither",
		"host=a password=x s3cret":                              "neither",
		"Host=a Password=s3cret":                                "no keyword Host",
		"database=db;password=s3cret":                           "semicolons",
		`host=a;password="s3cret`:                               "semicolons",
	} {
		_, err := Config(text)
		if !errors.Is(err, ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestAnyLoginSurvivesEveryFormAndARedirect(t *testing.T) {
	word := rapid.StringOfN(rapid.RuneFrom([]rune("ab1 \t\n'\"\\;:=@/?&%+#,[]é日")), 1, 8, -1)
	rapid.Check(t, func(t *rapid.T) {
		user, password, database := word.Draw(t, "user"), word.Draw(t, "password"), word.Draw(t, "database")
		host := rapid.SampledFrom([]string{"a", "10.0.0.1", "::1"}).Draw(t, "host")
		authority := strings.Replace(host, "::1", "[::1]", 1) + ":5"
		q := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
		libpq := func(s string) string { return "'" + escapeValue.Replace(s) + "'" }
		dotNet := func(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }
		for _, text := range []string{
			fmt.Sprintf("postgres://%s:%s@%s/%s?schema=x", q(user), q(password), authority, q(database)),
			fmt.Sprintf("postgresql://?host=%s&port=5&user=%s&password=%s&dbname=%s", host, q(user), q(password), q(database)),
			fmt.Sprintf("postgresql+asyncpg://%s:%s@%s/%s", q(user), q(password), authority, q(database)),
			fmt.Sprintf("jdbc:postgresql://%s/%s?user=%s&password=%s", authority, url.QueryEscape(database), url.QueryEscape(user), url.QueryEscape(password)),
			fmt.Sprintf("password=%s user=%s dbname=%s host=%s port=5", libpq(password), libpq(user), libpq(database), host),
			fmt.Sprintf("Password=%s;Username=%s;Database=%s;Host=%s;Port=5", dotNet(password), dotNet(user), dotNet(database), host),
		} {
			redirected, _ := Redirect(text, "[::2]:9")
			for text, route := range map[string]string{text: host + "|5 %s prefer", redirected: "::2|9 %s plain"} {
				config, err := Config(text)
				if err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				if got, want := summary(config), fmt.Sprintf("%s:%s "+route, user, password, database); got != want {
					t.Fatalf("%s means %q, want %q", text, got, want)
				}
			}
		}
	})
}

// Whatever is accepted, a redirect leads to its address alone, as the same user.
func FuzzRedirect(f *testing.F) {
	for _, e := range examples {
		f.Add(e.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		redirected, err := Redirect(text, ":9")
		if err != nil {
			return
		}
		if Value(redirected, "host") != "127.0.0.1" || Value(redirected, "port") != "9" || Value(redirected, "hostaddr") != "" {
			t.Fatalf("%q became %q, which leads elsewhere", text, redirected)
		}
		for _, name := range []string{"user", "password", "dbname", "options"} {
			if Value(text, name) != Value(redirected, name) {
				t.Fatalf("%q became %q, with another %s", text, redirected, name)
			}
		}
	})
}

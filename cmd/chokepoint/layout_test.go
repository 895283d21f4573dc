package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chokepoint/chokepoint/"

// A part is gate, cmd, or a folder of internal/, internal/collect/ or tools/,
// with the packages below it. The lab's page is a part of its own.
//
// mayImport lists the other parts that each may use. Data flows from the
// scenario through a run and its recording to a diagnosis and its report, and
// an import that is not listed here would run against that.
var mayImport = map[string]string{
	// Leaves.
	"gate": "", "alarm": "", "bulk": "", "dsn": "", "result": "", "stats": "", "sqltext": "", "proc": "", "units": "", "textfile": "", "version": "",
	"record": "textfile",
	"secret": "",
	"scrape": "",
	"waits":  "result",

	// What is asked for.
	"threshold": "result",
	"scenario":  "bulk textfile threshold",
	"anonymize": "textfile secret",
	"capture":   "anonymize scenario textfile secret units",

	// Collectors: none knows another.
	"load":      "alarm bulk record scenario secret",
	"pgstat":    "alarm dsn record sqltext",
	"tap":       "alarm dsn record sqltext textfile",
	"plan":      "dsn record sqltext",
	"pooler":    "alarm dsn record",
	"gauge":     "dsn record scrape",
	"remotecpu": "record scrape",
	"host":      "record",
	"k6":        "record",

	// Measuring, which never judges.
	"service": "dsn proc scenario secret",
	"pglocal": "proc",
	"run":     "dsn gauge host load pgstat plan pooler proc record remotecpu result scenario service tap secret sqltext",

	// Judging and printing, which never measure.
	"diagnose": "record result sqltext stats threshold units waits",
	"tried":    "diagnose record result stats units",
	"compare":  "result sqltext stats units",
	"report":   "record result sqltext units",

	// What joins them.
	"investigate": "diagnose dsn experiment k6 load record result run scenario sqltext tap tried units version",
	"experiment":  "compare dsn proc result scenario service sqltext stats units secret",
	"distribute":  "scenario textfile version secret",

	// The tool reaches the lab by URL and DSN; only cli and web know its code.
	"lab": "gate pglocal proc result scenario units",
	"web": "compare diagnose experiment investigate lab pglocal pgstat proc record report result scenario units version",
	"cli": "anonymize capture compare distribute dsn experiment host investigate lab pgstat proc record report result run scenario tap textfile threshold units version web",
	"cmd": "cli",

	// Beside the product.
	"bench":   "proc record result testkit units",
	"remake":  "investigate lab pglocal proc record report result scenario testkit web",
	"score":   "diagnose investigate pglocal proc record result stats testkit units",
	"testkit": "lab pglocal proc result",
}

// imports returns the direct imports of every package that a pattern needs,
// with the module's own packages named from its root.
func imports(t *testing.T, patterns ...string) map[string][]string {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`}, patterns...)...)
	list.Dir = "../.."
	output, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	graph := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(output), module, "./")) {
		if fields := strings.Fields(line); isOurs(fields[0]) {
			graph[fields[0]] = fields[1:]
		}
	}
	return graph
}

func isOurs(path string) bool { return strings.HasPrefix(path, "./") }

func isStandard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}

func isTestHelper(path string) bool {
	return path == "testing" || strings.HasPrefix(path, "./internal/testkit/") || strings.HasPrefix(path, "./tools/")
}

func partOf(path string) string {
	for _, folder := range []string{"./", "internal/", "collect/", "tools/"} {
		path = strings.TrimPrefix(path, folder)
	}
	if strings.HasPrefix(path, "lab/web") {
		return "web"
	}
	part, _, _ := strings.Cut(path, "/")
	return part
}

func doesIO(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	if !isStandard(path) {
		return !isOurs(path) && first != "gonum.org"
	}
	return slices.Contains([]string{"bufio", "database", "io", "log", "net", "os", "path", "syscall"}, first)
}

func TestImportsFollowTheLayout(t *testing.T) {
	graph := imports(t, "./cmd/...", "./gate/...", "./internal/...", "./tools/...")
	if len(graph["./internal/diagnose"]) == 0 || len(graph["./gate"]) == 0 {
		t.Fatalf("the packages were not found: %v", graph)
	}
	for pkg, imported := range graph {
		part := partOf(pkg)
		allowed, placed := mayImport[part]
		if !placed {
			t.Errorf("%s has no place in the layout; add it to mayImport", pkg)
		}
		for _, path := range imported {
			switch {
			case isOurs(path) && partOf(path) != part && !slices.Contains(strings.Fields(allowed), partOf(path)):
				t.Errorf("%s imports %s, against the flow", pkg, path)
			case pkg == "./gate" && !isStandard(path):
				t.Errorf("%s imports %s, but must need only the standard library", pkg, path)
			case (part == "diagnose" || part == "tried" || part == "compare") && doesIO(path):
				t.Errorf("%s imports %s, but judging does no I/O", pkg, path)
			}
		}
	}
}

func TestTheProductImportsNoTestHelper(t *testing.T) {
	for pkg, imported := range imports(t, "./cmd/chokepoint", "./gate/...") {
		if i := slices.IndexFunc(imported, isTestHelper); i >= 0 {
			t.Errorf("%s imports %s", pkg, imported[i])
		}
	}
}

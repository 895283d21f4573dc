package distribute_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/chokepoint/chokepoint/internal/cli"
	"github.com/chokepoint/chokepoint/internal/distribute"
	"github.com/chokepoint/chokepoint/internal/scenario"
	"github.com/chokepoint/chokepoint/internal/testkit/pgtest"
)

// asPod makes the test's binary the image's entrypoint.
const asPod = "CHOKEPOINT_TEST_POD"

func TestMain(m *testing.M) {
	if os.Getenv(asPod) != "" {
		os.Exit(cli.Main())
	}
	pgtest.Main(m)
}

type names = map[string]string

func lookupIn(variables names) func(string) (string, bool) {
	return func(name string) (string, bool) { value, set := variables[name]; return value, set }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func execute(t *testing.T, variables names, stdin string, args ...string) (code int, stdout, stderr string) {
	var out, errs strings.Builder
	code = cli.Execute(t.Context(), &cli.Env{Args: args, Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errs, LookupEnv: lookupIn(variables)})
	return code, out.String(), errs.String()
}

// folder writes files, and returns the path of the scenario among them.
func folder(t *testing.T, files names) string {
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return filepath.Join(dir, "scenario.yaml")
}

func manifest(t *testing.T, path string, variables names, flags ...string) string {
	t.Helper()
	code, stdout, stderr := execute(t, variables, "", append([]string{"distribute", path, "--workers", "3", "--image", "example.com/chokepoint:1"}, flags...)...)
	if code != 0 {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	return stdout
}

type container struct {
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct {
			Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
			Field  struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
		} `yaml:"valueFrom"`
	}
	Mounts []struct {
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// unpack returns what a pod would be given: its files and its container.
func unpack(t *testing.T, text string) (names, container) {
	t.Helper()
	var config struct {
		Data   names
		Binary names `yaml:"binaryData"`
	}
	var job struct {
		Spec struct {
			Template struct {
				Spec struct{ Containers []container }
			}
		}
	}
	documents := yaml.NewDecoder(strings.NewReader(text))
	must(t, documents.Decode(&config))
	must(t, documents.Decode(&job))
	for key, encoded := range config.Binary {
		content, err := base64.StdEncoding.DecodeString(encoded)
		must(t, err)
		config.Data[key] = string(content)
	}
	return config.Data, job.Spec.Template.Spec.Containers[0]
}

var awkwardFiles = names{
	"scenario.yaml": `# the old password was hunter2
x-shared: &shared {method: POST, headers: {Authorization: "Bearer ${TOKEN}", X-Empty: }}
target: ${TARGET}
database: postgres://app:${DB_PASSWORD}@db/shop
data: {file: ../rows/../rows/my rows.csv, order: unique, encoding: shift_jis}
load: {users: [3, 6], duration: "${LENGTH:-2s}"}
requests:
  - {<<: *shared, name: a, path: "/a/{{id}}", body_file: a/body.json}
  - {<<: *shared, name: b, path: /b, body_file: b/body.json}
  - {name: c, path: "/c?price=$${literal}", body: {n: {{seq}}, off: "off", code: 010, none: }}
variants: [{name: other, env: {UNUSED: "${UNUSED}"}}]
`,
	"a/body.json": "{\r\n\t\"id\": \"{{uuid}}\" \r\n}", "b/body.json": "\xff\x00\x01", "../rows/my rows.csv": "id\n1\n\x83\x65\n",
}

func TestPodsReadTheSameScenarioAndNoValueIsPrinted(t *testing.T) {
	variables := names{"TOKEN": "hunter2", "TARGET": "http://hunter2.test", "DB_PASSWORD": "hunter2", "UNUSED": "1"}
	path := folder(t, awkwardFiles)
	text := manifest(t, path, variables, "--secret", "load", "--start-in", "1h")
	if strings.Contains(text, "hunter2") {
		t.Errorf("a secret is in the manifest:\n%s", text)
	}
	files, pod := unpack(t, text)
	var references []string
	for _, v := range pod.Env {
		references = append(references, v.Name+"="+v.Value+v.ValueFrom.Secret.Name+"/"+v.ValueFrom.Secret.Key)
	}
	if got := strings.Join(references, " "); got != "DB_PASSWORD=load/DB_PASSWORD LENGTH=load/LENGTH TARGET=load/TARGET TOKEN=load/TOKEN" {
		t.Errorf("the variables are %s", got)
	}
	want, err := scenario.Read(path, lookupIn(variables))
	must(t, err)
	got, err := scenario.Read(folder(t, files), lookupIn(variables))
	must(t, err)
	if got.Data.Rows.Row(1, nil)[0] != "テ" || !reflect.DeepEqual([]any{got.Requests, got.Load, got.Data.Rows, got.Database}, []any{want.Requests, want.Load, want.Data.Rows, want.Database}) {
		t.Errorf("the pods read\n%+v\nand not\n%+v", got, want)
	}
	if blind, _ := unpack(t, manifest(t, path, nil)); !reflect.DeepEqual(blind, files) {
		t.Errorf("without the variables the files are %q", blind)
	}
}

func TestThePodsUserAndRequestsCanBeSetOrLeftToTheCluster(t *testing.T) {
	path := folder(t, awkwardFiles)
	fields := regexp.MustCompile(`\b(runAs\w+|cpu|memory): \S+`)
	for flags, want := range map[string]string{
		"": `runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, cpu: "1", memory: 256Mi`,
		"--pod-user 1000740000 --pod-cpu 0.5 --pod-memory 1Gi": `runAsNonRoot: true, runAsUser: 1000740000, runAsGroup: 1000740000, cpu: "0.5", memory: 1Gi`,
		"--pod-user none --pod-cpu none --pod-memory none":     "runAsNonRoot: true",
	} {
		if got := strings.Join(fields.FindAllString(manifest(t, path, nil, strings.Fields(flags)...), -1), ", "); got != want {
			t.Errorf("%q gives %s, want %s", flags, got, want)
		}
	}
}

func TestTheManualWaitsAsTheCommandAdvises(t *testing.T) {
	manual, err := os.ReadFile("../../docs/kubernetes.md")
	must(t, err)
	if want := (distribute.Job{Name: "chokepoint", Workers: 4}).Await(time.Minute); !strings.Contains(string(manual), want) {
		t.Errorf("the manual lacks:\n%s", want)
	}
}

func TestABodyArrivesByteForByte(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		body := rapid.StringOf(rapid.SampledFrom([]rune("a \n\r\t#:-\"é\u0085\u2028\ufeff\x00"))).Draw(rt, "body")
		path := folder(t, names{"scenario.yaml": "{target: 'http://a.test', load: {users: 1}, requests: [{path: /, body_file: b}]}", "b": body})
		if files, _ := unpack(t, manifest(t, path, nil)); files["b"] != body {
			rt.Fatalf("got %q", files["b"])
		}
	})
}

func TestASetupAndFlowsTravelWithTheirFiles(t *testing.T) {
	path := folder(t, names{"in": "a=1", "buy": "b=2", "scenario.yaml": `
target: http://a.test
load: {rate: 10}
setup: {path: /login, body_file: in, capture: {token: {json: token}}}
auth: {bearer: "{{token}}"}
flows: [{requests: [{body_file: buy, capture: {password: new}}]}]`})
	text := manifest(t, path, nil, "--sessions", "7")
	if files, _ := unpack(t, text); files["in"] != "a=1" || files["buy"] != "b=2" || !strings.Contains(text, "--sessions") {
		t.Errorf("the manifest is:\n%s", text)
	}
}

func TestWhatCannotBeDistributedIsRefusedWithoutQuotingSecrets(t *testing.T) {
	const plain = "target: http://a.test\nload: {users: 2}\n"
	for _, c := range []struct{ scenario, flags, want string }{
		{plain + "auth: {bearer: hunter2}", "", "scenario.yaml:3: auth.bearer holds a credential"},
		{plain + "auth: {basic: '${USER}:hunter2'}", "", "auth.basic holds"},
		{plain + "auth: {oauth2: {token_url: 'http://a.test', client_id: a, client_secret: '${S:-hunter2}'}}", "", "client_secret holds"},
		{plain + "database: postgres://app:hunter2@${HOST}/shop", "", "database holds"},
		{plain + "database: host=db password = 'hunter2 b'", "", "database holds"},
		{plain + "other_databases: [{database: 'postgres://app:hunter2@h'}]", "", "other_databases.database holds"},
		{plain + "poolers: host=h password=hunter2", "", "poolers holds"},
		{plain + "cpu: {service: ['http://u:hunter2@a.test/metrics']}", "", "cpu.service holds"},
		{plain + "cpu: service=http://a.test/metrics?token=hunter2", "", "cpu holds"},
		{plain + "tap: {tls_cert: big}", "", "the tap makes its own"},
		{plain + "database: ${A}\npoolers: ${B}\nother_databases: ${C}\ncpu: {pooler: '${D}'}", "--start-at 2001-01-01T00:00:00Z", "too late"},
		{plain + "x-h: &h {X-Api-Key: hunter2}\nheaders: *h", "", "headers.X-Api-Key holds"},
		{plain + "headers: ['Authorization: Bearer hunter2']", "", "headers holds"},
		{plain + "requests: ['/a?b=1&access_token=hunter2']", "", "requests holds"},
		{plain + `requests: [{path: /, body: '{"password": "hunter2"}'}]`, "", "requests.body holds"},
		{plain + "setup: {path: /, body: 'user=a&password=hunter2'}", "", "setup.body holds"},
		{plain + "requests: [{path: /, body_file: big}]", "", "1 MiB (1048576); shrink big"},
		{plain + "requests: [{path: /, body_file: gone}]", "", "gone"},
		{plain + "data: ${ROWS}", "", "cannot hold a variable"},
		{plain + "x-loop: &a [*a]", "", "too deep"},
		{plain + "lod: 1", "", `did you mean "load"`},
		{"target: [", "", "not valid YAML"},
		{"target: http://a.test", "", "--users or --rate"},
		{"service: ./app\nload: {users: 2}", "", "`service` of its own"},
		{plain, "--workers 0", "--workers"},
		{plain, "--image=", "--image is missing"},
		{plain, "--name Load", "cannot name a Job"},
		{plain, "--pod-user 0", "other than root"},
		{plain, "--pod-user nobody", "--pod-user"},
		{plain, "--pod-user 4294967296", "--pod-user"},
		{plain, "--pod-cpu 0,5", "--pod-cpu"},
		{plain, "--pod-memory 256m", "128Mi"},
		{plain, "--pod-memory 256MB", "128Mi"},
		{plain, "--start-in 0s", "--start-in must be above zero"},
		{plain, "--start-at 2001-01-01T00:00:00Z", "too late"},
	} {
		path := folder(t, names{"scenario.yaml": c.scenario, "big": strings.Repeat("a", 1<<20)})
		code, stdout, stderr := execute(t, nil, "", append([]string{"distribute", path, "--workers=2", "--image=a"}, strings.Fields(c.flags)...)...)
		if code != 2 || stdout != "" || !strings.Contains(stderr, c.want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s %s: exit %d, want %q in: %s", c.scenario, c.flags, code, c.want, stderr)
		}
	}
}

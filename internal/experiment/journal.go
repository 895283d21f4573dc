package experiment

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"
)

// journalFormat is raised whenever an older build would undo a journal wrongly.
// Format 2 added Indexes and Defaults.
const journalFormat = 2

// entry is all that is needed to undo one trial's changes, but for passwords.
// Every step of an undo can be repeated, so it is written once and never updated.
type entry struct {
	Format    int       `json:"format"`
	WrittenAt time.Time `json:"written_at"`
	Scenario  string    `json:"scenario,omitempty"` // its file
	Dir       string    `json:"dir"`                // where its commands run
	Variant   string    `json:"variant"`

	Server   *server        `json:"server,omitempty"`
	Settings []settingValue `json:"settings,omitempty"`
	Tables   []tableOptions `json:"tables,omitempty"`
	Defaults []loginDefault `json:"defaults,omitempty"`
	Indexes  []ownIndex     `json:"indexes,omitempty"`
	Restart  *command       `json:"restart,omitempty"`
	Undo     *command       `json:"undo,omitempty"`
	// DataDir is set if the settings can be put back there, should the server not start.
	DataDir string `json:"data_dir,omitempty"`
}

// command is a shell command. A Masked one held a secret, so the real text must
// come from the scenario.
type command struct {
	Text   string `json:"text"`
	Masked bool   `json:"masked,omitempty"`
}

func journalCommand(text string, secrets []string) *command {
	if text == "" {
		return nil
	}
	safe := masked(text, secrets)
	return &command{Text: safe, Masked: safe != text}
}

// journal is an entry on disk. Its experiment keeps the file locked, and the
// kernel drops the lock with the process: so an unlocked one was left behind.
type journal struct {
	entry
	file *os.File
	// inUse is set when another process holds the lock.
	inUse bool
}

// StateDir returns the user's folder for undo journals, which does not depend
// on the working directory.
func StateDir(getenv func(string) string) string {
	if dir := getenv("CHOKEPOINT_STATE_DIR"); dir != "" {
		return dir
	}
	if dir := getenv("XDG_STATE_HOME"); dir != "" {
		return filepath.Join(dir, "chokepoint")
	}
	home := getenv("HOME")
	if account, err := user.Current(); home == "" && err == nil {
		home = account.HomeDir
	}
	return filepath.Join(home, ".local", "state", "chokepoint")
}

func createJournal(stateDir string, e entry) (*journal, error) {
	file, err := writeDurably(stateDir, e)
	if err != nil {
		return nil, fmt.Errorf("nothing was changed, because the undo journal can't be written: %w; CHOKEPOINT_STATE_DIR picks another folder", err)
	}
	return &journal{entry: e, file: file}, nil
}

func writeDurably(dir string, e entry) (*os.File, error) {
	text, err := json.MarshalIndent(e, "", "  ")
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	name := fmt.Sprintf("undo-%s-%s.json", e.WrittenAt.Format("20060102T150405.000"), rand.Text()[:8])
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	tryLock(file) // nobody else locks a file that is still empty
	if _, err = file.Write(append(text, '\n')); err == nil {
		err = file.Sync()
	}
	if err != nil {
		file.Close()
		os.Remove(file.Name())
		return nil, err
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every system can
		folder.Close()
	}
	return file, nil
}

// openJournals returns the journals that it can read, newest first, with the
// lock of each that is not in use. The error names the others.
func openJournals(stateDir string) (journals []*journal, unreadable error) {
	files, _ := os.ReadDir(stateDir)
	for i := len(files) - 1; i >= 0; i-- {
		name := files[i].Name()
		info, err := files[i].Info()
		// An empty one has not been written yet, so nothing has been changed.
		if err != nil || info.Size() == 0 || !strings.HasPrefix(name, "undo-") || !strings.HasSuffix(name, ".json") {
			continue
		}
		path := filepath.Join(stateDir, name)
		if j, err := openJournal(path); err == nil {
			journals = append(journals, j)
		} else if !errors.Is(err, os.ErrNotExist) {
			unreadable = errors.Join(unreadable, fmt.Errorf("the undo journal %s %w", path, err))
		}
	}
	return journals, unreadable
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("can't be opened: %w", err)
	}
	j := &journal{file: file, inUse: !tryLock(file)}
	text, err := io.ReadAll(file)
	if err == nil {
		err = json.Unmarshal(text, &j.entry)
	}
	_, gone := os.Stat(path) // its owner may have finished just before the lock was taken
	switch {
	case gone != nil:
		err = gone
	case j.Format > journalFormat:
		err = fmt.Errorf("has format %d, which needs a newer chokepoint", j.Format)
	case err != nil || j.Format < 1 || j.changesDatabase() && j.Server == nil:
		err = errors.New("is damaged: undo by hand what it lists, then delete it")
	default:
		return j, nil
	}
	file.Close()
	return nil, err
}

func closeJournals(journals []*journal) {
	for _, j := range journals {
		j.file.Close()
	}
}

// remove deletes the file while it is still locked, where the system allows that.
func (j *journal) remove() error {
	err := os.Remove(j.file.Name())
	j.file.Close()
	if err != nil {
		err = os.Remove(j.file.Name())
	}
	return err
}

func (e *entry) changesDatabase() bool { return len(e.Settings) > 0 || e.changesCatalogue() }

func (e *entry) changesCatalogue() bool { return len(e.Tables)+len(e.Defaults)+len(e.Indexes) > 0 }

// oldestFormat is the first format that can hold the entry, so that an older
// build undoes all of it or refuses it.
func (e *entry) oldestFormat() int {
	if len(e.Defaults)+len(e.Indexes) > 0 {
		return 2
	}
	return 1
}

// concerns reports whether the entry is of this scenario file or this server.
func (e *entry) concerns(scenarioPath string, db *database) bool {
	return e.Scenario != "" && e.Scenario == absolute(scenarioPath) || db != nil && e.Server != nil && e.Server.sameCluster(db.server)
}

// describe names the changes, to follow a verb.
func (e *entry) describe() string {
	var parts []string
	for _, line := range e.Settings {
		parts = append(parts, line.Name)
	}
	for _, t := range e.Tables {
		parts = append(parts, fmt.Sprintf("%s of %s.%s", strings.Join(t.Changed, " and "), t.Schema, t.Table))
	}
	for _, l := range e.Defaults {
		parts = append(parts, l.Name+" for "+l.owner())
	}
	for _, x := range e.Indexes {
		parts = append(parts, fmt.Sprintf("an index on %s.%s", x.Schema, x.Table))
	}
	if e.changesDatabase() {
		parts[len(parts)-1] += " at " + e.Server.address()
	}
	if e.Undo != nil || len(parts) == 0 {
		parts = append(parts, "its apply command")
	}
	return fmt.Sprintf("the variant %q (%s)", e.Variant, strings.Join(parts, ", "))
}

func (e *entry) undoCommand() string {
	return strings.TrimSpace("chokepoint experiment --undo " + e.Scenario)
}

// absolute gives one file one name, however it was reached. It keeps "" as it is.
func absolute(path string) string {
	if path == "" {
		return ""
	}
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

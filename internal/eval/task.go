// Package eval scores an agent on a suite of tasks, each in a throw-away
// workspace and judged by a check that the agent never sees.
package eval

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/tools/txtar"

	"pincer/workspace"
)

// TaskSuffix ends the name of each task in a suite.
const TaskSuffix = ".txtar"

//go:embed tasks
var builtIn embed.FS

// Task is one piece of work, read from a txtar file whose comment is TOML.
type Task struct {
	Name   string
	Prompt string
	Level  string
	// Needs are the programs without which the task is skipped.
	Needs []string
	// Digest changes with the task, so that results of different tasks are never compared.
	Digest string

	start, solution stage
	check           string
}

// stage is files to write into a workspace, and then a script to run there.
type stage struct {
	files  []txtar.File
	script string
}

// Load reads the suite in dir, easiest task first; an empty dir is the built-in
// suite. Names, if any, choose among its tasks.
func Load(dir string, names []string) ([]Task, error) {
	suite, _ := fs.Sub(builtIn, "tasks")
	if dir != "" {
		suite = os.DirFS(dir)
	}
	entries, err := fs.ReadDir(suite, ".")
	if err != nil {
		return nil, fmt.Errorf("the suite %s cannot be read: %w", dir, errors.Unwrap(err))
	}
	found := map[string]Task{}
	for _, entry := range entries {
		name, isTask := strings.CutSuffix(entry.Name(), TaskSuffix)
		if !isTask || strings.HasPrefix(name, ".") {
			continue
		}
		data, err := fs.ReadFile(suite, entry.Name())
		if err == nil {
			found[name], err = parse(name, workspace.DecodeText(data))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, entry.Name()), err)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the suite %s has no %s files", dir, TaskSuffix)
	}
	return choose(found, names)
}

func choose(found map[string]Task, names []string) ([]Task, error) {
	all := slices.Sorted(maps.Keys(found))
	for _, name := range names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no task %q; the suite has %s", name, strings.Join(all, ", "))
		}
	}
	var tasks []Task
	for _, level := range levels() {
		for _, name := range all {
			if found[name].Level == level && (len(names) == 0 || slices.Contains(names, name)) {
				tasks = append(tasks, found[name])
			}
		}
	}
	return tasks, nil
}

func levels() []string { return []string{"easy", "medium", "hard"} }

func parse(name, text string) (Task, error) {
	archive := txtar.Parse([]byte(text))
	header := struct {
		Prompt, Level string
		Needs         []string
	}{Level: "medium"}
	err := toml.NewDecoder(strings.NewReader(string(archive.Comment))).DisallowUnknownFields().Decode(&header)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		return Task{}, fmt.Errorf("unknown key %q; a task has prompt, level and needs", strings.Join(unknown.Errors[0].Key(), "."))
	} else if err != nil {
		return Task{}, fmt.Errorf("the text before the first section must be TOML: %w", err)
	}
	task := Task{Name: name, Prompt: header.Prompt, Level: strings.ToLower(header.Level), Needs: header.Needs}
	task.Digest = fmt.Sprintf("%.6x", sha256.Sum256([]byte(text)))
	seen := map[string]bool{}
	for _, file := range archive.Files {
		if seen[file.Name] {
			return task, fmt.Errorf("the section %q comes twice", file.Name)
		}
		seen[file.Name] = true
		if err := task.add(file); err != nil {
			return task, err
		}
	}
	switch {
	case strings.TrimSpace(task.Prompt) == "":
		err = errors.New("the task has no prompt")
	case strings.TrimSpace(task.check) == "":
		err = errors.New("the task has no check.sh")
	case !slices.Contains(levels(), task.Level):
		err = fmt.Errorf("the level must be easy, medium or hard, not %q", header.Level)
	}
	return task, err
}

func (t *Task) add(file txtar.File) error {
	folder, path, _ := strings.Cut(file.Name, "/")
	inner := txtar.File{Name: path, Data: file.Data}
	switch {
	case file.Name == "setup.sh":
		t.start.script = string(file.Data)
	case file.Name == "solution.sh":
		t.solution.script = string(file.Data)
	case file.Name == "check.sh":
		t.check = string(file.Data)
	case folder == "workspace" && filepath.IsLocal(path):
		t.start.files = append(t.start.files, inner)
	case folder == "solution" && filepath.IsLocal(path):
		t.solution.files = append(t.solution.files, inner)
	default:
		return fmt.Errorf("the section %q is none of workspace/PATH, setup.sh, check.sh, solution/PATH and solution.sh", file.Name)
	}
	return nil
}

// missing names a program that the task needs and this machine lacks.
func (t Task) missing() string {
	for _, program := range t.Needs {
		if _, err := exec.LookPath(program); err != nil {
			return program
		}
	}
	return ""
}

package skills

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

//go:embed builtin/*.md
var builtIn embed.FS

// prompt is a skill or a command.
type prompt struct {
	name, description, body string
	group                   string
	// dir is the folder of a skill that has more files than its own.
	dir               string
	forModel, forUser bool
	// firstArgument is the number that stands for the first argument.
	firstArgument int
}

// Body returns a skill's text for the model.
func (l *Library) Body(name string) (string, error) {
	p, ok := l.skills[strings.ToLower(strings.TrimPrefix(strings.TrimSpace(name), "/"))]
	if ok && p.forModel {
		return p.located(p.body), nil
	}
	if ok {
		return "", fmt.Errorf("only the user can start the skill %q, by typing /%s", p.name, p.name)
	}
	var names []string
	for _, item := range l.Listed() {
		names = append(names, item.Value)
	}
	return "", fmt.Errorf("there is no skill %q; the skills are: %s", name, strings.Join(names, ", "))
}

func (p prompt) located(text string) string {
	if p.dir == "" {
		return text
	}
	return text + "\n\nThis skill's other files are in " + p.dir
}

func (l *Library) loadSkills(s shelf) {
	l.search(s, "skills", func(dir string, names []string) bool {
		at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, "SKILL.md") })
		if at < 0 {
			return true
		}
		path := filepath.Join(dir, names[at])
		if err := l.loadSkill(s, path, len(names) > 1); err != nil {
			l.warn(path, err)
		}
		return dir == filepath.Join(s.dir, "skills")
	})
}

func (l *Library) loadSkill(s shelf, path string, hasFiles bool) error {
	doc, err := l.files.document(path, s.owner)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	p := newPrompt(doc, cmp.Or(doc.Name, filepath.Base(dir)), "skill")
	if err := checkName(p.name); err != nil {
		return err
	}
	if p.description == "" {
		return errors.New("its front matter has no description")
	}
	p.body = strings.NewReplacer("{baseDir}", dir, "${CLAUDE_SKILL_DIR}", dir).Replace(cmp.Or(p.body, p.description))
	if p.firstArgument = s.firstArgument(); hasFiles {
		p.dir = dir
	}
	if doc.eligible() {
		keepFirst(l.skills, p.name, p)
	}
	return nil
}

func newPrompt(doc document, name, group string) prompt {
	return prompt{
		name: name, description: doc.Description, body: doc.body, group: group,
		forModel: !doc.NotForModel, forUser: doc.UserInvocable == nil || *doc.UserInvocable,
	}
}

// loadBuiltIn comes last, so that a skill or a command can take any of its names.
func (l *Library) loadBuiltIn() {
	entries, _ := builtIn.ReadDir("builtin")
	for _, entry := range entries {
		text, _ := builtIn.ReadFile("builtin/" + entry.Name())
		doc, err := parse(string(text))
		if err != nil {
			l.warn(entry.Name(), err)
		} else if _, taken := l.commands[doc.Name]; !taken {
			keepFirst(l.skills, doc.Name, newPrompt(doc, doc.Name, "skill"))
		}
	}
}

// gate is what a skill needs of the machine.
type gate struct {
	OS       words `yaml:"os"`
	Always   bool  `yaml:"always"`
	Requires struct {
		Bins    words `yaml:"bins"`
		AnyBins words `yaml:"anyBins"`
		Env     words `yaml:"env"`
	} `yaml:"requires"`
}

func (h header) eligible() bool {
	var gates struct{ Pincer, Openclaw gate }
	_ = h.Metadata.Decode(&gates) // metadata of another shape is someone else's
	return gates.Pincer.open() && gates.Openclaw.open()
}

func (g gate) open() bool {
	here := func(name string) bool {
		return strings.EqualFold(name, runtime.GOOS) || runtime.GOOS == "darwin" && strings.EqualFold(name, "macos")
	}
	missing := func(program string) bool {
		_, err := exec.LookPath(program)
		return err != nil
	}
	installed := func(program string) bool { return !missing(program) }
	unset := func(variable string) bool { return os.Getenv(variable) == "" }
	if len(g.OS) > 0 && !slices.ContainsFunc(g.OS, here) {
		return false
	}
	needs := g.Requires
	return g.Always || !slices.ContainsFunc(needs.Env, unset) && !slices.ContainsFunc(needs.Bins, missing) &&
		(len(needs.AnyBins) == 0 || slices.ContainsFunc(needs.AnyBins, installed))
}
